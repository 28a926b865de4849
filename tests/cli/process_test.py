"""A program built on App::run, on a real broker: its flags, variables, signals and exit codes."""

import signal
import unittest

from programs import SUBJECT, URL, ProgramTest


class Process(ProgramTest):
    def fill(self, *queues):
        for queue in queues:
            self.millrace("publish", self.name + queue, "x")

    def drained(self, *words, env=None):
        return sorted(self.call(SUBJECT, "--drain", *words, env=env).stdout.decode().splitlines())

    def test_flags_choose_handles_and_beat_the_variable(self):
        self.fill("orders", "audit", "mail")
        chosen = self.drained("--handle", "orders", "--handle", "mail.send", env={"MILLRACE_HANDLES": "audit"})
        self.assertEqual(chosen, ["mail.send x", "orders x"])
        self.fill("orders")
        self.assertEqual(self.drained(env={"MILLRACE_HANDLES": " audit, mail.send,"}), ["audit x"])

    def test_the_role_chooses_what_one_binary_does(self):
        self.fill("orders", "mail")
        self.call(SUBJECT, env={"CAN_SERVE": "1"}, code=7)
        self.call(SUBJECT, env={"CAN_SERVE": "1", "MILLRACE_RUN": "serve"}, code=7)
        self.assertEqual(self.drained(env={"CAN_SERVE": "1", "MILLRACE_RUN": "messaging"}), ["orders x"])
        self.assertEqual(self.drained(env={"CAN_SERVE": "1", "MILLRACE_RUN": "Worker"}), ["mail.send x"])

    def test_the_handles_variable_makes_a_worker_as_the_flag_does(self):
        line = self.refusal(SUBJECT, env={"CAN_SERVE": "1", "MILLRACE_HANDLES": "nope"}, code=2)
        self.assertIn('unknown handle "nope"', line)

    def test_amqp_url_is_used_when_no_other_is_set(self):
        self.fill("mail")
        self.assertEqual(self.drained("--jobs-only", env={"MILLRACE_URL": None, "AMQP_URL": URL}), ["mail.send x"])

    def test_options_can_be_set_and_the_dead_letter_says_why(self):
        self.millrace("publish", self.name + "mail", "fail")
        options = ("--set", "mail.send.retry.attempts=2", "--set", "mail.send.backoff=10ms", "--concurrency", "2")
        env = {"MILLRACE_URL": "memory:", "MILLRACE_MAIL_SEND_URL": URL}
        self.assertEqual(self.drained(*options, env=env), ["mail.send fail"] * 2)
        [letter] = self.objects("receive", self.name + "mail.dead", "--wait", "30s")
        self.assertEqual((letter["error"], letter["attempt"], letter["body"]), ("as asked", 2, "fail"))

    def test_a_signal_lets_the_running_handler_finish(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            self.millrace("publish", self.name + "orders", "slow")
            worker = self.start(SUBJECT, "--handle", "orders")
            self.await_output("orders slow")
            worker.send_signal(number)
            self.assertEqual(worker.wait(30), 0, self.err.read_text())
            self.assertEqual(self.out.read_text(), "orders slow\norders finished\n")
            self.out.unlink()
        self.assert_empty(self.name + "orders")

    def test_a_stuck_handler_cannot_outlast_the_grace_period(self):
        self.millrace("publish", self.name + "orders", "stuck")
        worker = self.start(SUBJECT, "--handle", "orders", "--grace", "200ms")
        self.await_output("orders stuck")
        worker.terminate()
        self.assertEqual(worker.wait(10), 1)
        self.assertIn("grace period of 200ms is over", self.err.read_text())

    def test_a_second_signal_ends_it_at_once(self):
        self.millrace("publish", self.name + "orders", "stuck")
        worker = self.start(SUBJECT, "--handle", "orders", "--grace", "10m")
        self.await_output("orders stuck")
        worker.terminate()
        worker.send_signal(signal.SIGINT)
        self.assertEqual(worker.wait(10), 1)


if __name__ == "__main__":
    unittest.main()
