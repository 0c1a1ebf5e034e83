"""rdma-snmpd under test."""

import re
import signal

from .checkout import BUILD
from .process import Process, run

# So that a test takes moments. A setting of None gives the agent's own default back.
QUICK = {"lifespan": "10ms", "link_interval": "50ms", "sample_interval": "200ms", "hold_down": 0}
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|FATAL): \w+Sanitizer|runtime error:")


class Agent(Process):
    """Settings are keywords, with _ for -, and a list for a key that repeats."""

    def __init__(self, folder, sysfs, agentx, name="agent"):
        super().__init__(folder / f"{name}.log")
        self.program = BUILD / "rdma-snmpd"
        self.config_path = folder / f"{name}.conf"
        self.state_dir = folder / f"{name}.state"
        self.state_dir.mkdir()
        self.settings = {**QUICK, "sysfs": sysfs, "agentx": agentx, "state_dir": self.state_dir}
        self.env = {}
        self.wrapper = []  # such as prlimit and its flags
        self.unprivileged = False
        self.configure()

    def configure(self, **settings):
        self.settings.update(settings)
        self.config_path.write_text("".join(
            f"{key.replace('_', '-')} {value}\n" for key, values in self.settings.items()
            for value in (values if isinstance(values, list) else [values]) if value is not None))

    def start(self, *flags):
        """Doesn't wait; Host.start does."""
        self.spawn([*self.wrapper, self.program, "--config", self.config_path, *flags], self.env,
                   self.unprivileged)

    def run(self, *flags):
        """For a start that is expected to end by itself."""
        done = run(self.program, "--config", self.config_path, *flags, env=self.env)
        assert not SANITIZER_REPORT.search(done.stderr), done.stderr
        return done

    def reload(self, **settings):
        before = self.log.count("reloaded")
        self.configure(**settings)
        self.signal(signal.SIGHUP)
        self.wait_until(lambda: self.log.count("reloaded") > before, "the reload")

    def stop(self):
        """Fails if it had died, ends badly, or has ever upset a sanitizer."""
        status = super().stop()
        log = self.log_path.read_text(errors="backslashreplace")
        assert not SANITIZER_REPORT.search(log), log[-20000:]
        assert status in (None, 0), f"rdma-snmpd ended with status {status}:\n{log[-20000:]}"
