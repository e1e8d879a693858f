"""Processes that share a cache folder, while they and it come to harm."""

import contextlib
import os
import random
import signal
from concurrent.futures import ThreadPoolExecutor, wait

from case import BIN, SUM, Case, Result

OPS = ("plus", "max")


class Sharing(Case):
    def setUp(self) -> None:
        super().setUp()
        self.plans = self.manifest(**{op: SUM | {"op": op} for op in OPS})
        self.warpfold("compile", self.plans, "-o", "right", WARPFOLD_CACHE_DIR="private")

    def compile(self, out: str, script: str = 'exec "$@"', *wrapper: str) -> Result:
        words = (BIN / "warpfold", "compile", self.plans, "-o", out)
        return self.launch(*wrapper, "sh", "-c", script, "sh", *words)

    def expect_right(self, out: str, script: str = 'exec "$@"', *wrapper: str) -> None:
        """Its blobs, machine code and all, are those of a process with a cache of its own."""
        result = self.compile(out, script, *wrapper)
        self.assertEqual(result.returncode, 0, result.stderr)
        for op in OPS:
            ours, right = ((self.folder / name / f"{op}.wfplan") for name in (out, "right"))
            self.assertTrue(ours.read_bytes() == right.read_bytes(), op)

    def kill_mid_write(self) -> None:
        # The kernel sends the signal when the first entry passes two blocks.
        result = self.compile("killed", 'ulimit -c 0; ulimit -f 2; exec "$@"')
        self.assertEqual(result.returncode, -signal.SIGXFSZ)

    def damage(self, chance: random.Random) -> None:
        entries = sorted(self.cache.glob("*/[0-9a-f]*[0-9a-f].wfcache"))
        with (
            contextlib.suppress(FileNotFoundError, IndexError, ValueError),
            chance.choice(entries).open("r+b") as file,
        ):
            data = file.read()
            at = file.seek(chance.randrange(len(data)))
            if chance.random() < 0.5:
                file.truncate()
            else:
                file.write(bytes([data[at] ^ 1 << chance.randrange(8)]))

    def test_eight_processes_with_kills_and_damage(self) -> None:
        self.kill_mid_write()
        self.assertEqual(len(list(self.cache.glob("*/draft-*"))), 1)
        rounds = max(int(os.environ.get("WARPFOLD_TEST_PERCENT", "100")) // 10, 2)

        def work(seed: int) -> None:
            chance = random.Random(seed)
            for _ in range(rounds):
                if seed < 2:
                    self.compile(f"{seed}", 'ulimit -c 0; ulimit -f 2; exec "$@"')
                elif seed < 4:
                    self.compile(f"{seed}", f'exec timeout -s KILL {chance.random():.3f}1 "$@"')
                self.expect_right(f"{seed}")

        with ThreadPoolExecutor(8) as pool:
            pending = [pool.submit(work, seed) for seed in range(8)]
            chance = random.Random(8)
            while wait(pending, timeout=0.2).not_done:
                self.damage(chance)
            for process in pending:
                process.result()
        self.expect_right("after")
        self.assertEqual(self.warpfold("explain", self.plans, "max")["build"]["served_by"], "disk")
        self.warpfold("cache", "clear")
        self.assertEqual(list(self.cache.glob("*/*")), [])

    def test_a_disk_that_takes_no_more(self) -> None:
        script = 'trap "" XFSZ; ulimit -f 2; exec "$@"'
        self.succeed("sh", "-c", script, "sh", BIN / "warpfold", "explain", self.plans, "max")
        self.assertEqual(list(self.cache.glob("*/*")), [])

    def test_a_file_system_that_is_full(self) -> None:
        mount = 'mount -t tmpfs -o size=16k none "$WARPFOLD_CACHE_DIR"'
        self.cache.mkdir()
        if self.launch("unshare", "-rm", "sh", "-c", mount).returncode != 0:
            self.skipTest("this user cannot mount a file system in a namespace of its own")
        fill = 'cat /dev/zero >"$WARPFOLD_CACHE_DIR/filler"'
        self.expect_right("out", f'{mount} && ! {fill} && exec "$@"', "unshare", "-rm")

    def test_a_read_only_folder_still_serves(self) -> None:
        self.warpfold("explain", self.plans, "max")
        entries = set(self.cache.glob("*/*"))
        self.succeed("chmod", "-R", "a-w", self.cache)
        # Root would write regardless.
        user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
        self.expect_right("out", 'exec "$@"', *user)
        self.assertEqual(set(self.cache.glob("*/*")), entries)
        text = self.succeed(*user, BIN / "warpfold", "explain", self.plans, "max")
        self.assertIn("served by disk", text)
        self.assertIn("denied", self.launch(*user, BIN / "warpfold", "cache", "clear").stderr)
