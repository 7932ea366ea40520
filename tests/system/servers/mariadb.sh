# shellcheck shell=bash
# Runs Debian's MariaDB with its data and its socket in the current directory. Source this file.

run_sql() {
    mariadb --no-defaults --socket=socket --user=root --batch --skip-column-names "$@"
}

# exec_with_mariadb_options PROGRAM [OPTION...]
exec_with_mariadb_options() {
    exec "$1" --no-defaults --datadir="$PWD/data" --tmpdir="$PWD" --user="$(id -un)" \
        --innodb-log-file-size=16M "${@:2}"
}

create_mariadb_database() {
    (exec_with_mariadb_options mariadb-install-db --auth-root-authentication-method=normal)
}
