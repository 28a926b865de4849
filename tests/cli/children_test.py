"""What `millrace worker` gives its children, what it makes of their answers, and how it ends them."""

import hashlib
import json
import os
import signal
import sys
import unittest

from programs import MILLRACE, URL
from workers import STREAM, WorkerTest, is_running

# A child and a grandchild that ignore TERM, and would run for a long time.
STUBBORN = "trap '' TERM; sleep 600 & echo $! >> pids; echo $$ >> pids; echo started; wait"
ONE_TRY = ("--attempts", "1")


class EachMessage(WorkerTest):
    def test_the_reason_says_how_it_ended_where_stderr_does_not(self):
        self.publish("silent", "killed", "long", "binary")
        script = """case $(cat) in
            silent) exit 7 ;;
            killed) echo dying >&2; kill -KILL $$ ;;
            long) seq 50000 >&2; exit 1 ;;
            binary) printf 'a\\377\\033b' >&2; exit 1 ;;
            esac"""
        self.shell(script, *ONE_TRY)
        reasons = self.reasons(4)
        self.assertEqual(reasons["binary"], r"a\xff\x1bb")
        self.assertEqual(reasons["silent"], "the command exited with status 7")
        self.assertEqual(reasons["killed"], "the command was killed by signal 9 (SIGKILL): dying")
        self.assertRegex(reasons["long"], r"^49831\\n49832\\n.*\\n50000$")
        self.assertIn("\n25000\n", self.log)
        self.assertIn("\x1bb\n", self.log)

    def test_variables_describe_the_message_and_name_no_broker(self):
        headers = ("--header", "x-trace=a b", "--header", "url=memory:")
        self.publish("x", flags=("--id", "i1", "--key", "k1", *headers))
        inherited = {"AMQP_URL": URL, f"MILLRACE_{self.name.upper()}_URL": URL, "MILLRACE_EVENT": "stale", "OWN": "1"}
        given = dict(line.partition("=")[::2] for line in self.work(["env"], env=inherited))
        wanted = {
            "MILLRACE_HANDLE": self.name,
            "MILLRACE_SLOT": "0",
            "MILLRACE_ID": "i1",
            "MILLRACE_KEY": "k1",
            "MILLRACE_ATTEMPT": "1",
            "MILLRACE_CONTENT_TYPE": "text/plain",
            "MILLRACE_HEADER_X_TRACE": "a b",
            "MILLRACE_HEADER_URL_": "memory:",
            "OWN": "1",
        }
        self.assertEqual({name: given.get(name) for name in wanted}, wanted)
        self.assertEqual(json.loads(given["MILLRACE_HEADERS"]), {"x-trace": "a b", "url": "memory:"})
        self.assertEqual([name for name in given if name.startswith(("MILLRACE", "AMQP")) and name[-4:] == "_URL"], [])
        self.assertNotIn("MILLRACE_EVENT", given)

    def test_a_header_too_large_for_a_variable_is_named_and_the_command_still_runs(self):
        self.publish("x", flags=("--header", "big=" + "x" * 40_000))
        self.assertEqual(self.shell('echo "$MILLRACE_OMITTED"'), ["MILLRACE_HEADER_BIG MILLRACE_HEADERS"])

    def test_no_shell_reads_the_words_or_the_message(self):
        words = ["$HOME", "a b", "*", "; touch made", "", "--drain", "[1,2]"]
        self.publish("$(touch made)", flags=("--key", "`touch made`"))
        self.assertEqual(self.work(["printf", "%s\\n", *words]), words)
        self.assertFalse((self.folder / "made").exists())

    def test_a_child_inherits_no_file_or_ignored_signal(self):
        self.publish("x")
        self.assertEqual(self.shell("ls /proc/$$/fd"), ["0", "1", "2"])
        self.publish("x")
        masks = self.work(["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"])
        self.assertEqual([int(line.split()[1], 16) for line in masks], [0, 0])

    def test_a_large_body_arrives_whole_and_need_not_be_read(self):
        body = os.urandom(8 << 20)
        (self.folder / "sent").write_bytes(body)
        for command, printed in (("sha256sum", [hashlib.sha256(body).hexdigest() + "  -"]), ("true", [])):
            self.millrace("publish", self.name, "--file", "sent")
            self.assertEqual(self.work([command], *ONE_TRY), printed)
            self.assert_empty(self.name + ".dead")

    def test_a_timeout_ends_the_whole_group_and_the_worker_goes_on(self):
        self.publish("hang", "next")
        ran = self.shell(f'[ "$(cat)" = next ] && echo next && exit; {STUBBORN}', "--timeout", "1s", *ONE_TRY)
        self.assertEqual(ran, ["started", "next"])
        self.await_ended(2)
        self.assertEqual(self.reasons(1), {"hang": "the command timed out after 1s"})

    def test_nothing_of_a_failed_attempt_runs_on(self):
        self.publish("x")
        self.shell("sleep 600 & echo $! >> pids; exit 1", *ONE_TRY)
        self.await_ended(1)

    def test_ordered_keeps_a_key_in_order_through_a_retry(self):
        self.publish("1", "2", "3", "4", flags=("--key", "k"))
        script = "body=$(cat); echo $body; [ $body$MILLRACE_ATTEMPT != 21 ]"
        ran = self.shell(script, "--ordered", "--concurrency", "4", "--backoff", "50ms")
        self.assertEqual(ran, ["1", "2", "2", "3", "4"])

    def test_slots_run_side_by_side(self):
        self.publish("a", "b")
        script = "touch $MILLRACE_SLOT; until [ -e 0 ] && [ -e 1 ]; do sleep 0.02; done; cat; echo"
        self.assertEqual(sorted("".join(self.shell(script, "--concurrency", "2"))), ["a", "b"])


class Stopping(WorkerTest):
    def assert_handed_back(self):
        self.await_ended(2)
        [message] = self.objects("receive", self.name, "--wait", "30s")
        self.assertEqual(message["attempt"], 1)

    def start_stubborn(self, *flags):
        self.publish("x")
        worker = self.start_shell(f"read -r line; exec >> out; {STUBBORN}", *flags)
        self.await_output("started")
        return worker

    def test_the_end_of_grace_ends_the_group_and_counts_no_attempt(self):
        worker = self.start_stubborn("--grace", "100ms")
        worker.terminate()
        self.assertEqual(worker.wait(60), 1)
        self.assert_handed_back()

    def test_the_same_for_a_stream(self):
        worker = self.start_stubborn("--grace", "100ms", "--stream")
        worker.terminate()
        self.assertEqual(worker.wait(60), 1)
        self.assert_handed_back()

    def test_a_worker_that_is_killed_takes_its_children_with_it(self):
        self.start_stubborn().kill()
        self.assert_handed_back()

    def test_a_stream_child_sees_the_end_of_its_input_and_may_tidy_up(self):
        self.publish("x")
        worker = self.start_shell("while read -r line; do echo ok; echo ran >> out; done; echo bye >> out", "--stream")
        self.await_output("ran")
        worker.send_signal(signal.SIGINT)
        self.assertEqual(worker.wait(60), 0, self.err.read_text())
        self.assertEqual(self.lines_of("out"), ["ran", "bye"])

    def test_a_stream_that_is_stopped_in_a_backlog_loses_and_repeats_nothing(self):
        self.publish(*map(str, range(20_000)))
        script = STREAM + "print('ok')"
        worker = self.start(MILLRACE, "worker", self.name, "--stream", "--", sys.executable, "-c", script)
        self.await_true(lambda: len(self.lines_of("ran")) > 2000)
        worker.terminate()
        self.assertEqual(worker.wait(60), 0, self.err.read_text())
        self.assertEqual(sorted(map(int, self.python(script, "--stream"))), list(range(20_000)))


class Streams(WorkerTest):
    def test_each_kind_of_answer_even_with_crlf_and_a_byte_order_mark(self):
        self.publish("ok", '"ok"', "{}", '{"ok":true}', "error", "reject", '{"error":"é"}', '{"reject":"no"}')
        answer = r"sys.stdout.buffer.write(b'\xef\xbb\xbf' + body.encode() + b'\r\n')"
        self.assertEqual(len(self.python(STREAM + answer, "--stream", "--attempts", "2", "--backoff", "1ms")), 10)
        self.assertEqual(
            {letter["body"]: (letter["error"], letter["attempt"]) for letter in self.letters(4)},
            {
                "error": ("the command answered error", 2),
                "reject": ("the command answered reject", 1),
                '{"error":"é"}': ("é", 2),
                '{"reject":"no"}': ("no", 1),
            },
        )

    def test_retry_after_replaces_the_backoff(self):
        self.publish("x")
        answer = "print(json.dumps({'retry_after': {1: 0.01, 2: '10ms'}.get(message['attempt'])}))"
        self.assertEqual(self.python(STREAM + answer, "--stream", "--backoff", "10m"), ["x"] * 3)

    def test_binary_large_and_many_lined_bodies_are_one_line_each(self):
        bodies = [os.urandom(3 << 20), 'a\r\nb\n"é\u2028\0'.encode(), b""]
        for body in bodies:
            (self.folder / "sent").write_bytes(body)
            self.millrace("publish", self.name, "--file", "sent")
        answer = (
            "open('got', 'ab').write(base64.b64decode(message['body_base64']) if body is None else body.encode());"
            "print('ok')"
        )
        self.python(STREAM + answer, "--stream", *ONE_TRY)
        self.assertEqual((self.folder / "got").read_bytes(), b"".join(bodies))
        self.assert_empty(self.name + ".dead")

    def test_one_child_stays_up_for_each_slot(self):
        self.publish(*map(str, range(200)))
        script = "echo $MILLRACE_SLOT >> slots; echo $$ >> pids; while read -r line; do echo ok; done"
        self.shell(script, "--stream", "--concurrency", "3")
        self.assertEqual(sorted(self.lines_of("slots")), ["0", "1", "2"])
        self.assertFalse(any(map(is_running, self.lines_of("pids"))))
        self.assert_empty(self.name)

    def test_a_dead_child_is_replaced_and_only_the_message_in_hand_is_blamed(self):
        self.publish(*map(str, range(3000)))
        answer = "sys.exit('it broke') if body in ('0', '2000') else print('ok')"
        ran = self.python(STREAM + answer, "--stream", *ONE_TRY)
        self.assertEqual(sorted(map(int, ran)), list(range(3000)))
        self.assertEqual(self.reasons(2), {"0": "it broke", "2000": "it broke"})

    def test_a_child_that_dies_idle_is_replaced_and_no_message_is_blamed(self):
        script = "echo $$ >> pids; while read -r line; do echo ok; echo ran >> out; done"
        worker = self.start_shell(script, "--stream", *ONE_TRY)
        self.await_true(lambda: self.lines_of("pids"))
        os.kill(int(self.lines_of("pids")[0]), signal.SIGKILL)
        self.await_true(lambda: "ended with no message in hand" in self.err.read_text())
        self.publish("x")
        self.await_output("ran")
        worker.terminate()
        self.assertEqual(worker.wait(60), 0)
        self.assert_empty(self.name + ".dead")

    def test_a_child_may_retire_after_an_answer(self):
        self.publish("a", "b", "c")
        self.assertEqual(self.python(STREAM + "print('ok'); break", "--stream", *ONE_TRY), ["a", "b", "c"])
        self.assert_empty(self.name + ".dead")

    def test_a_timeout_ends_the_group_and_blames_no_message_that_was_sent_ahead(self):
        self.publish(*map(str, range(2000)))
        hang = "subprocess.run(['sh', '-c', 'echo $$ >> pids; exec sleep 600'])"
        ran = self.python(STREAM + f"body == '1500' and {hang}; print('ok')", "--stream", "--timeout", "1s", *ONE_TRY)
        self.assertEqual(sorted(map(int, ran)), list(range(2000)))
        self.await_ended(1)
        self.assertEqual(self.reasons(1), {"1500": "the command timed out after 1s"})

    def test_a_stray_line_acks_nothing(self):
        self.publish("chatty", "typo", "wrong id", "fine")
        lines = {"chatty": "working on it\nok", "typo": '{"eror":"x"}', "wrong id": '{"id":"other"}', "fine": "ok"}
        self.python(STREAM + f"print({lines!r}[body])", "--stream", *ONE_TRY)
        reasons = self.reasons(3)
        self.assertIn("not an answer", reasons["chatty"])
        self.assertIn("a member other than", reasons["typo"])
        self.assertIn("the id of some other message", reasons["wrong id"])

    def test_a_child_that_answers_without_reading_acks_nothing(self):
        self.publish("x")
        self.work(["yes", "ok"], "--stream", code=1)
        self.assertEqual(self.receive(self.name, 1), [b"x"])

    def test_a_child_that_cannot_start_ends_the_worker_and_costs_no_attempt(self):
        self.publish("x")
        self.python("import no_such_module", "--stream", *ONE_TRY, code=1)
        self.assertRegex(self.log, "cannot run .* without reading a message.*no_such_module")
        self.assertEqual(self.objects("receive", self.name)[0]["attempt"], 1)

    def test_ordered_holds_while_lines_are_sent_ahead(self):
        for key in "ab":
            self.publish(*(f"{key}{number:03}" for number in range(600)), flags=("--key", key))
        answer = "print('error' if body == 'a500' and message['attempt'] == 1 else 'ok')"
        ran = self.python(STREAM + answer, "--stream", "--ordered", "--concurrency", "2", "--backoff", "50ms")
        self.assertEqual(len(ran), 1201)
        for key in "ab":
            of_key = [body for body in ran if body[0] == key]
            self.assertEqual(of_key, sorted(of_key))


class Batches(WorkerTest):
    FULL = ("--batch", "3", "--batch-wait", "30s")

    def test_a_batch_is_json_lines_and_the_exit_code_is_for_all(self):
        self.publish("a", "b", "c")
        size, *lines = self.shell("echo $MILLRACE_BATCH_SIZE; cat; echo no >&2; exit 65", *self.FULL)
        self.assertEqual((size, [json.loads(line)["body"] for line in lines]), ("3", ["a", "b", "c"]))
        self.assertEqual(self.reasons(3), dict.fromkeys("abc", "no"))

    def test_results_fail_one_member_alone(self):
        self.publish("a", "b", "c")
        self.shell(r"""printf 'ok\r\n{"error":"only b"}\r\nok' > "$MILLRACE_RESULTS" """, *self.FULL, *ONE_TRY)
        self.assertEqual(self.reasons(1), {"b": "only b"})
        self.assert_empty(self.name)

    def test_results_stand_when_the_command_then_fails(self):
        self.publish("a", "b", "c")
        self.shell("echo ok >&3; printf ok >&3; echo cut off >&2; exit 1", *self.FULL, *ONE_TRY)
        self.assertEqual(self.reasons(2), dict.fromkeys("bc", "cut off"))

    def test_too_few_results_ack_nothing(self):
        self.publish("a", "b", "c")
        self.shell("echo ok >&3", *self.FULL, *ONE_TRY)
        self.assertIn("it has 1 lines for 3 messages", self.reasons(3)["a"])

    def test_a_stream_gets_a_list_and_answers_with_one(self):
        self.publish(*"abcdef")
        script = """
import json, sys
for line in sys.stdin:
    bodies = [message["body"] for message in json.loads(line)]
    print(*bodies, file=open("ran", "a"))
    print(json.dumps(["ok", {"reject": "only b"}, {}] if "b" in bodies else "ok"))"""
        self.assertEqual(self.python(script, "--stream", *self.FULL), ["a b c", "d e f"])
        self.assertEqual(self.reasons(1), {"b": "only b"})

    def test_a_list_of_the_wrong_length_acks_nothing(self):
        self.publish("a", "b", "c")
        self.shell("""while read -r line; do echo '["ok"]'; done""", "--stream", *self.FULL, *ONE_TRY)
        self.assertIn("gave 1 answers to a batch of 3", self.reasons(3)["c"])

    def test_a_timeout_ends_a_batch(self):
        self.publish("a", "b", "c")
        self.shell("echo $$ >> pids; exec sleep 600", *self.FULL, "--timeout", "1s", *ONE_TRY)
        self.await_ended(1)
        self.assertEqual(self.reasons(3), dict.fromkeys("abc", "the command timed out after 1s"))


class Mistakes(WorkerTest):
    def test_a_command_that_cannot_run_is_refused_before_any_message(self):
        self.publish("x")
        scripts = {"plain": "#!/bin/sh\n", "dos": "#!/bin/sh\r\n", "bare": "true\n", "lost": "#!/usr/bin/env nothing\n"}
        for file, text in scripts.items():
            (self.folder / file).write_bytes(text.encode())
            (self.folder / file).chmod(0o644 if file == "plain" else 0o755)
        for program, why in {
            "no-such-program": "it is not on PATH",
            "echo hello": "give each word by itself",
            "dos": "put ./ before it",
            "./plain": "chmod +x",
            "./dos": "carriage return",
            "./bare": "no #! line",
            "./lost": 'its interpreter "nothing"',
        }.items():
            self.assertIn(why, self.refusal(MILLRACE, "worker", self.name, "--", program))
        self.assertEqual(self.objects("receive", self.name)[0]["attempt"], 1)

    def test_bad_flags_are_named(self):
        self.assertIn("after --", self.refusal(MILLRACE, "worker", self.name))
        self.assertIn("--group", self.refusal(MILLRACE, "worker", self.name, "--topic", "--", "true"))
        for flag, value in (("--attempts", "0"), ("--timeout", "soon"), ("--batch", "0"), ("--concurrency", "x")):
            self.assertIn(flag, self.refusal(MILLRACE, "worker", self.name, flag, value, "--", "true"))


if __name__ == "__main__":
    unittest.main()
