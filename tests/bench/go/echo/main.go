// Echo is the echo server rewritten with a goroutine for each connection.
package main

import (
	"log"
	"net"
	"os"
)

func serveConnection(conn net.Conn) {
	defer conn.Close()
	// io.Copy would splice through a pipe, which is slower for requests this small.
	buffer := make([]byte, 512)
	for {
		size, err := conn.Read(buffer)
		if err != nil {
			return
		}
		if _, err := conn.Write(buffer[:size]); err != nil {
			return
		}
	}
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: echo PORT")
	}
	listener, err := net.Listen("tcp4", "127.0.0.1:"+os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	for {
		conn, err := listener.Accept()
		if err != nil {
			log.Fatal(err)
		}
		go serveConnection(conn)
	}
}
