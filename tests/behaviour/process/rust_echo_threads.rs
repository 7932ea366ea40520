// A Rust thread-per-connection echo server: thread names, thread_local and channels work across
// blocking reads.
use std::cell::Cell;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::{env, fs, sync::mpsc, thread, time::Duration};

const THREAD_COUNT: usize = 200;
thread_local!(static THREAD_INDEX: Cell<usize> = Cell::new(usize::MAX));

fn check_parked() {
    let schedule = fs::read_to_string("/proc/self/sched").unwrap();
    let threads: usize = schedule
        .lines()
        .find_map(|line| line.split("#threads: ").nth(1))
        .unwrap()
        .trim_end_matches(')')
        .parse()
        .unwrap();
    assert!(
        env::var_os("EXPECT_PARKED").is_none() || threads < 32,
        "not parked: {threads} kernel threads"
    );
}

fn read_line(stream: &TcpStream) -> String {
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line).unwrap();
    line
}

fn main() {
    std::panic::set_hook(Box::new(|info| {
        eprintln!("{}", info.to_string().replace('\n', " "));
        std::process::exit(1);
    }));
    let listener = TcpListener::bind((std::net::Ipv4Addr::LOCALHOST, 0)).unwrap();
    let (ready, ready_receiver) = mpsc::channel();
    let mut connections = Vec::new();
    for i in 0..THREAD_COUNT {
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (mut stream, ready) = (listener.accept().unwrap().0, ready.clone());
        let server = thread::Builder::new()
            .name(format!("conn-{i}"))
            .spawn(move || {
                THREAD_INDEX.with(|m| m.set(i));
                ready.send(()).unwrap();
                let line = read_line(&stream);
                write!(stream, "{} {line}", thread::current().name().unwrap()).unwrap();
                THREAD_INDEX.with(Cell::get)
            });
        connections.push((client, server.unwrap()));
    }
    assert_eq!(
        ready_receiver.iter().take(THREAD_COUNT).count(),
        THREAD_COUNT
    );
    thread::sleep(Duration::from_millis(100));
    check_parked();
    for (i, (mut client, server)) in connections.into_iter().enumerate() {
        client.write_all(b"ping\n").unwrap();
        assert_eq!(read_line(&client), format!("conn-{i} ping\n"));
        assert_eq!(server.join().unwrap(), i);
    }
}
