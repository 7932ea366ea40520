// A process that vtshim cannot make virtual. It listens on the port in its argument, if it has one,
// creates the file go.started, and sleeps.
package main

import (
	"log"
	"net"
	"os"
	"time"
)

func main() {
	if len(os.Args) > 1 {
		listener, err := net.Listen("tcp4", "127.0.0.1:"+os.Args[1])
		if err != nil {
			log.Fatal(err)
		}
		defer listener.Close()
	}
	if err := os.WriteFile("go.started", nil, 0o600); err != nil {
		log.Fatal(err)
	}
	time.Sleep(time.Hour)
}
