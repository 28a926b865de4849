"""`millrace worker` on a real broker. children_test.py has what does not depend on the broker."""

import os
import unittest

from workers import STREAM, WorkerTest


class Worker(WorkerTest):
    def test_the_exit_code_decides_and_stderr_is_the_reason(self):
        self.publish("fine", "never", "broken", "flaky")
        script = """
            body=$(cat); echo "$body $MILLRACE_ATTEMPT"
            case $body$MILLRACE_ATTEMPT in
            never*) echo "it can never work" >&2; exit 65 ;;
            broken* | flaky1) echo "the bank is down" >&2; exit 3 ;;
            esac"""
        ran = self.shell(script, "--attempts", "2", "--backoff", "10ms")
        self.assertEqual(sorted(ran), ["broken 1", "broken 2", "fine 1", "flaky 1", "flaky 2", "never 1"])
        letters = {each["body"]: (each["error"], each["attempt"], each["handler"]) for each in self.letters(2)}
        self.assertEqual(letters, {"never": ("it can never work", 1, "sh"), "broken": ("the bank is down", 2, "sh")})
        self.assert_empty(self.name)

    def test_a_stream_handles_a_backlog_once_and_rejects_only_what_it_says(self):
        self.publish(*map(str, range(300)))
        ran = self.python(STREAM + "print(json.dumps({'reject': body == '250' and 'not this one'}))", "--stream")
        self.assertEqual(sorted(map(int, ran)), list(range(300)))
        self.assertEqual(self.reasons(1), {"250": "not this one"})

    def test_a_binary_body_arrives_as_it_is(self):
        body = bytes(range(256)) + os.urandom(50_000)
        (self.folder / "sent").write_bytes(body)
        self.millrace("publish", self.name, "--file", "sent")
        self.shell("cat > got")
        self.assertEqual((self.folder / "got").read_bytes(), body)

    def test_a_signal_lets_the_child_finish(self):
        self.publish("x")
        worker = self.start_shell("echo started; kill -TERM $PPID; sleep 0.5; echo finished")
        self.assertEqual(worker.wait(60), 0, self.err.read_text())
        self.assertEqual(self.out.read_text(), "started\nfinished\n")
        self.assert_empty(self.name)


if __name__ == "__main__":
    unittest.main()
