/* common.h: what the echo servers and their load client share. Every failure ends the program. */
#pragma once

#include <argp.h>
#include <netinet/in.h>

/* argp gives a short form to each option whose key is a character. */
constexpr int FIRST_LONG_OPTION = 256;

/* Exits with status 2 if an option is invalid. */
void parse_options(const struct argp *command_line, int argc, char **argv);

/* Parses `text`, the value of `option`. Exits with status 2 unless it is from `min` to `max`. */
double parse_real(const char *option, const char *text, double min, double max);
int parse_integer(const char *option, const char *text, int min, int max);

/* Raises the soft limit on descriptors to the hard one, and returns it. */
long raise_descriptor_limit();

struct sockaddr_in make_loopback_address(int port);

/* Listens on 127.0.0.1 and prints the address. Port 0 asks for any free port. */
int listen_on_loopback(int port);
