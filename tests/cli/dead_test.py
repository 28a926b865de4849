"""Finding, replaying, purging and moving dead letters, on a real broker."""

import unittest

from programs import BROKER, MILLRACE, ProgramTest

# It fails in two ways until the file "mended" exists.
HANDLER = """
read -r body
[ -e mended ] || case $body in
    slow*) echo "the bank took $$ ms" >&2; exit 1 ;;
    bad*) echo "no such customer" >&2; exit 65 ;;
esac
echo "$body" >>handled
"""


def bodies(kind, count):
    return [f"{kind} {number}" for number in range(count)]


class Letters(ProgramTest):
    def work(self, *where):
        """Runs the handler until the queue is empty, and gives the bodies that it took."""
        handled = self.folder / "handled"
        handled.write_text("")
        policy = ("--attempts", "2", "--backoff", "1ms")
        self.millrace("worker", self.name, *where, "--drain", *policy, "--", "sh", "-c", HANDLER)
        return sorted(handled.read_text().splitlines())

    def publish(self, texts, *words):
        self.millrace("publish", self.name, *words, stdin="\n".join(texts).encode())

    def dead(self, verb, *words):
        return self.objects("dead", verb, self.name, *words)

    def listed(self, *words):
        return sorted(letter["body"] for letter in self.dead("list", *words))


class DeadLetters(Letters):
    def test_two_failures_are_listed_then_one_is_replayed_and_the_other_moved(self):
        slow, bad, good = bodies("slow", 7), bodies("bad", 5), bodies("good", 3)
        self.publish(sorted(slow + bad + good, key=lambda body: body[-1]), "--header", "shop=7")
        self.assertEqual(self.work(), good)

        most, fewest = self.dead("summary")
        self.assertEqual([(group["count"], group["handler"]) for group in (most, fewest)], [(7, "sh"), (5, "sh")])
        self.assertIn("the bank took # ms", most["reason"])
        self.assertIn("no such customer", fewest["reason"])
        letters = {letter["body"]: letter for letter in self.dead("list")}
        attempts = {body: letter["attempt"] for body, letter in letters.items()}
        self.assertEqual(attempts, dict.fromkeys(slow, 2) | dict.fromkeys(bad, 1))
        times = [letters[body]["failed_at"] for body in slow]
        self.assertEqual((most["first"], most["last"]), (min(times), max(times)))

        (self.folder / "mended").touch()
        printed = self.millrace("dead", "replay", self.name, "--reason", most["reason"])
        self.assertEqual(printed, b"replayed 7 of 12 letters\n")
        self.assertEqual(self.work(), slow)

        printed = self.millrace("move", self.name + ".dead", "--to", "sqlite:other.db", "--as", "kept")
        self.assertEqual(printed, b"moved 5 messages\n")
        moved = self.objects("receive", "kept", "--url", "sqlite:other.db", "--count", "99", "--wait", "0s")
        self.assertEqual(sorted(moved, key=lambda letter: letter["body"]), [letters[body] for body in bad])
        self.assertEqual(self.listed(), [])

    def test_a_replay_is_a_first_attempt_of_the_same_message_for_its_own_group_alone(self):
        mail, audit = ("--topic", "--group", "mail"), ("--topic", "--group", "audit")
        self.millrace("receive", self.name, *audit, "--wait", "0s")
        self.publish(["slow 0"], *mail, "--id", "order-1", "--key", "k", "--header", "shop=7")
        [original] = self.objects("receive", self.name, *audit, "--wait", "30s")
        self.assertEqual(self.work(*mail), [])

        [result] = self.dead("replay", *mail)
        self.assertEqual(result["replayed"], 1)
        self.assertEqual(self.objects("receive", self.name, *mail, "--wait", "30s"), [original])
        self.assertEqual((original["id"], original["attempt"]), ("order-1", 1))
        self.assertEqual(self.millrace("receive", self.name, *audit, "--wait", "300ms"), b"")

    def test_a_purge_takes_only_what_it_is_told_to(self):
        self.publish(bodies("bad", 6))
        self.work()
        ids = {letter["body"]: letter["id"] for letter in self.dead("list")}
        self.assertIn("--yes", self.refusal(MILLRACE, "dead", "purge", self.name, stdin=b"y\n"))
        self.assertEqual(self.millrace("dead", "purge", self.name, "--dry-run"), b"would have purged 6 letters\n")

        [result] = self.dead("purge", "--yes", "--id", ids["bad 1"], "--id", ids["bad 4"])
        self.assertEqual(result["purged"], 2)
        self.assertEqual(self.listed(), ["bad 0", "bad 2", "bad 3", "bad 5"])
        [result] = self.dead("purge", "--yes", "--count", "3")
        self.assertEqual((result["purged"], len(self.listed())), (3, 1))


class Fifo(Letters):
    def test_a_look_owns_up_to_what_it_misses_and_a_replay_keeps_a_key_in_order(self):
        self.name += ".fifo"
        texts = bodies("bad", 25)
        self.publish(texts, "--key", "k")
        self.work()
        done = self.call(MILLRACE, "dead", "list", self.name, "--json")
        self.assertIn(f" {25 - len(done.stdout.splitlines())} more were not seen", done.stderr.decode())

        self.assertEqual(self.millrace("dead", "replay", self.name, "--match", "2"), b"replayed 7 of 25 letters\n")
        for queue, replayed in [(self.name, True), (self.name + ".dead", False)]:
            printed = self.millrace("receive", queue, "--count", "25", "--wait", "1s").decode().splitlines()
            self.assertEqual(printed, [text for text in texts if ("2" in text) == replayed])


if __name__ == "__main__":
    unittest.main(defaultTest=None if BROKER == "sqs" else "DeadLetters")
