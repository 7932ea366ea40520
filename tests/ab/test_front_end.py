"""The vtshim command, in an installation whose library and inspector are mocks."""

import os
import shutil
import subprocess
import unittest
from pathlib import Path

from support import INERT_LIBRARY, VTSHIM, run_command


def install_vtshim(prefix: Path) -> Path:
    for directory in "bin", "lib/vtshim", "share/vtshim":
        (prefix / directory).mkdir(parents=True)
    shutil.copy(VTSHIM, prefix / "bin")
    shutil.copy(INERT_LIBRARY, prefix / "lib/libvtshim.so")
    shutil.copy("/bin/echo", prefix / "lib/vtshim/vtshim-inspector")
    shutil.copytree(VTSHIM.parent / "ab", prefix / "share/vtshim/ab")
    return prefix / "bin/vtshim"


class FrontEnd(unittest.TestCase):
    def setUp(self) -> None:
        self.library = Path.cwd() / "prefix/lib/libvtshim.so"
        self.vtshim = Path.cwd() / "link"
        self.vtshim.symlink_to(install_vtshim(Path.cwd() / "prefix"))

    def get_environment(self, *options: str, **variables: str) -> dict[str, str]:
        result = run_command(
            self.vtshim, "run", *options, "env", "-0", env={**os.environ, **variables}
        )
        self.assertEqual(result.stderr, "")
        return dict(entry.split("=", 1) for entry in result.stdout.split("\0") if entry)

    def test_options_become_settings(self) -> None:
        special_value = "a b/$(c)*=%p"
        actual = self.get_environment(
            "--carriers",
            "2",
            "--max-carriers=9",
            "--max-threads",
            "50",
            "--only",
            "a,b",
            "--trace-pinned=full",
            "--pin-threshold",
            "5ms",
            f"--report={special_value}",
            "--format",
            "json",
            "--trace",
            special_value,
            "--",
        )
        self.assertEqual(
            {k[7:]: v for k, v in actual.items() if k.startswith("VTSHIM_")},
            {
                "CARRIERS": "2",
                "MAX_CARRIERS": "9",
                "MAX_THREADS": "50",
                "ONLY": "a,b",
                "TRACE_PINNED": "full",
                "PIN_THRESHOLD": "5ms",
                "REPORT": special_value,
                "FORMAT": "json",
                "TRACE": special_value,
            },
        )

    def test_existing_preload_is_kept(self) -> None:
        both = f"{INERT_LIBRARY}:{self.library}"
        self.assertEqual(self.get_environment()["LD_PRELOAD"], str(self.library))
        self.assertEqual(self.get_environment(LD_PRELOAD=str(INERT_LIBRARY))["LD_PRELOAD"], both)
        self.assertEqual(self.get_environment(LD_PRELOAD=both)["LD_PRELOAD"], both)

    def test_pid_arguments_and_status_are_the_programs(self) -> None:
        command = [str(self.vtshim), "run", "sh", "-c", 'echo "$$ $0"; exit 7', "--a  b"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as program:
            self.assertEqual(program.communicate()[0], f"{program.pid} --a  b\n")
        self.assertEqual(program.returncode, 7)

    def test_static_program_runs_with_a_warning(self) -> None:
        source = "int main(void) { return 5; }"
        run_command("cc", "-static", "-o", "static", "-xc", "-", input=source, check=True)
        result = run_command(self.vtshim, "run", "./static")
        self.assertIn("./static is statically linked", result.stderr)
        self.assertEqual(result.returncode, 5)

    @unittest.skipUnless(os.geteuid() == 0, "only root can change a file's owner")
    def test_setuid_program_runs_with_a_warning(self) -> None:
        shutil.copy("/bin/true", "setuid")
        os.chown("setuid", 65534, -1)
        os.chmod("setuid", 0o4755)
        self.assertIn("./setuid is setuid", run_command(self.vtshim, "run", "./setuid").stderr)

    def assert_refuses(self, status: int, message: str, *arguments: str) -> None:
        result = run_command(self.vtshim, *arguments)
        self.assertIn(message, result.stderr)
        self.assertEqual(result.returncode, status)

    def test_invalid_arguments(self) -> None:
        self.assert_refuses(2, "unknown command 'ran'", "ran")
        self.assert_refuses(2, "run needs a command", "run", "--carriers", "2")
        self.assert_refuses(2, "unknown option '--carrier'", "run", "--carrier", "2", "true")
        self.assert_refuses(2, "--report needs a value", "run", "--report", "--", "true")
        self.assert_refuses(127, "no-such-program: command not found", "run", "no-such-program")
        Path("text").touch()
        self.assert_refuses(126, "vtshim: ./text is not an executable file", "run", "./text")
        self.assert_refuses(126, "vtshim: ./prefix is not an executable file", "run", "./prefix")

    def test_library_that_cannot_be_preloaded(self) -> None:
        self.assertIn(
            "with a space",
            run_command(install_vtshim(Path.cwd() / "my files"), "run", "true").stderr,
        )
        self.library.unlink()
        self.assertIn("libvtshim.so is missing", run_command(self.vtshim, "run", "true").stderr)

    def test_other_commands(self) -> None:
        self.assertRegex(run_command(self.vtshim, "--version").stdout, r"^vtshim \d+\.\d+\.\d+\n$")
        self.assertIn("usage: vtshim run", run_command(self.vtshim, "--help").stdout)
        self.assertIn("usage: vtshim ab", run_command(self.vtshim, "ab", "--help").stdout)
        self.assertEqual(
            run_command(self.vtshim, "dump", "--json", "12").stdout, "dump --json 12\n"
        )
        self.assertEqual(run_command(self.vtshim, "status", "12").stdout, "status 12\n")
