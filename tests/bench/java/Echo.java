import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;

/** The echo server rewritten with a virtual thread for each connection. */
public final class Echo {
    private static final int BACKLOG = 4096;

    private static void serveConnection(SocketChannel connection) {
        // A direct buffer saves a copy in each direction.
        var buffer = ByteBuffer.allocateDirect(512);
        try (connection) {
            connection.setOption(StandardSocketOptions.TCP_NODELAY, true);
            while (connection.read(buffer.clear()) > 0) {
                connection.write(buffer.flip());
            }
        } catch (IOException reset) {
            // The load client closes its connections with a reset.
        }
    }

    public static void main(String[] arguments) throws IOException {
        try (var listener = ServerSocketChannel.open(StandardProtocolFamily.INET)) {
            int port = Integer.parseInt(arguments[0]);
            listener.bind(new InetSocketAddress("127.0.0.1", port), BACKLOG);
            while (true) {
                var connection = listener.accept();
                Thread.startVirtualThread(() -> serveConnection(connection));
            }
        }
    }
}
