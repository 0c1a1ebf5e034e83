"""A private Zabbix: PostgreSQL, the frontend under PHP's own web server, and the server."""

import json
import shutil

from debian_packages import Packages
from harness import checked, run, wait_for
from noc import fetch

PHP_EXTENSIONS = ["bcmath", "ctype", "gd", "gettext", "mbstring", "pgsql", "sockets", "xml", "dom",
                  "xmlreader", "xmlwriter"]
PHP_SETTINGS = ["memory_limit=512M", "post_max_size=16M", "max_execution_time=300",
                "max_input_time=300", "date.timezone=UTC", "display_errors=0"]
INTERNAL, UNSIGNED = 5, 3  # an item's type, and that of its values
FEW_PROCESSES = {
    "StartPollers": 2, "StartPreprocessors": 1, "StartDBSyncers": 1, "StartTrappers": 1,
    "StartPingers": 0, "StartDiscoverers": 0, "StartHTTPPollers": 0, "StartProxyPollers": 0,
    "StartAlerters": 1, "StartLLDProcessors": 1, "StartHistoryPollers": 1, "StartODBCPollers": 0,
}
# The contents of Zabbix's own 300 templates are left out. They take most of the time to load, and
# the server would read them again at each update of its cache. A replica checks no foreign keys.
SKIP_STOCK_ROWS = r"""
SET session_replication_role = replica;
SELECT format('CREATE RULE skip AS ON INSERT TO %1$I DO INSTEAD NOTHING;
               ALTER TABLE %1$I ENABLE REPLICA RULE skip', tablename) FROM pg_tables
WHERE tablename ~ '^(item|trigger|function|graphs|valuemap|lld_|hostmacro|widget)' \gexec
"""


class Zabbix:
    def __init__(self, noc):
        self.noc = noc
        self.debian = Packages("zabbix-server-pgsql", "zabbix-frontend-php", "php-cli", "php-pgsql",
                               "postgresql")
        self.trap_file = noc.write("traps", "")
        self.database, self.web, self.server = noc.port(), noc.port(), noc.port()
        self.url = f"http://{self.web}"
        self.token = None
        self._start_database()
        self._start_frontend()
        self.release = int(self.call("apiinfo.version").split(".")[0])
        self.token = self.call("user.login", username="Admin", password="zabbix")
        # The stock host would have the server poll this machine's own Zabbix agent.
        self.call("host.delete", *(host["hostid"] for host in self.call("host.get")))

    def _start(self, name, *argv, env=None):
        return self.noc.start(name, *argv, env={**self.debian.env, **(env or {})},
                              unprivileged=True)

    def _start_database(self):
        programs = (self.debian / "usr/lib/postgresql/*/bin/initdb").parent
        data = self.noc.folder / "database"
        initdb = self._start("initdb", programs / "initdb", "--no-sync", "--no-locale", "-EUTF8",
                             "-Uzabbix", "-Atrust", data)
        assert initdb.wait_exit(120) == 0
        # It trusts whoever connects, so it listens only in a folder that others cannot enter.
        postgres = self._start("postgres", programs / "postgres", "-D", data, "-F", "-h", "",
                               "-k", self.noc.folder, "-p", self.database.number,
                               "--statement_timeout=120s")
        psql = [self.debian / "usr/lib/postgresql/*/bin/psql", "-X", "-h", self.noc.folder,
                "-p", self.database.number, "-Uzabbix", "-vON_ERROR_STOP=1", "-q", "postgres"]
        postgres.wait_until(
            lambda: run(*psql, "-c", "select 1", env=self.debian.env).returncode == 0, "PostgreSQL")
        schema, images, data = (
            checked("zcat", self.debian / f"usr/share/zabbix-server-pgsql/{name}.sql.gz")
            for name in ("schema", "images", "data"))
        # Without statistics, linking a template to a host can take many minutes.
        checked(*psql, input=f"{schema}{SKIP_STOCK_ROWS}{images}{data}ANALYZE;",
                env=self.debian.env, timeout=600)

    def _start_frontend(self):
        site = self.noc.folder / "frontend"
        shutil.copytree(self.debian / "usr/share/zabbix", site, symlinks=True,
                        ignore=shutil.ignore_patterns("locale", "DejaVuSans.ttf"))
        for folder in "fonts", "assets/fonts":
            shutil.copy(self.debian / "usr/share/fonts/*/dejavu/DejaVuSans.ttf", site / folder)
        database = {"TYPE": "POSTGRESQL", "SERVER": self.noc.folder, "PORT": self.database.number,
                    "DATABASE": "postgres", "USER": "zabbix", "PASSWORD": ""}
        config = self.noc.write("zabbix.conf.php", "<?php\n" + "".join(
            f"$DB['{key}'] = '{value}';\n" for key, value in database.items()
        ) + "$DB['DOUBLE_IEEE754'] = true;\n"
            f"$ZBX_SERVER = '127.0.0.1';\n$ZBX_SERVER_PORT = '{self.server.number}';\n")
        # Debian has fixed the path; never let the copy reach the database of a real Zabbix.
        loader = site / "include/classes/core/CConfigFile.php"
        before, after = loader.read_text().split("/etc/zabbix/zabbix.conf.php")
        loader.write_text(f"{before}{config}{after}")
        extensions = [f"extension={self.debian / f'usr/lib/php/*/{name}.so'}"
                      for name in PHP_EXTENSIONS]
        settings = [*PHP_SETTINGS, *extensions, f"session.save_path={self.noc.folder}"]
        php = self._start("php", self.debian / "usr/bin/php[0-9]*", "-n", "-q",
                          *(f"-d{setting}" for setting in settings), "-S", self.web, "-t", site)
        php.wait_until(lambda: fetch(f"{self.url}/robots.txt"), "the frontend")

    def start_server(self):
        settings = {
            **FEW_PROCESSES, "ListenIP": "127.0.0.1", "ListenPort": self.server.number,
            "DBHost": self.noc.folder, "DBPort": self.database.number, "DBName": "postgres",
            "DBUser": "zabbix", "LogType": "console", "PidFile": self.noc.folder / "zabbix.pid",
            "SocketDir": self.noc.folder, "TmpDir": self.noc.folder, "CacheUpdateFrequency": 2,
            "StartSNMPTrapper": 1, "SNMPTrapperFile": self.trap_file, "Timeout": 20,
        }
        config = self.noc.write("zabbix_server.conf",
                                "".join(f"{key}={value}\n" for key, value in settings.items()))
        env = {"MIBS": "", **dict.fromkeys(["SNMP_PERSISTENT_DIR", "SNMPCONFPATH"],
                                           str(self.noc.folder))}
        self._start("zabbix", self.debian / "usr/sbin/zabbix_server", "-f", "-c", config,
                    env=env).wait_log("started [snmp trapper")

    def call(self, method, *values, **params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": values or params,
                   **({"auth": self.token} if self.token else {})}
        answer = json.loads(fetch(f"{self.url}/api_jsonrpc.php", request))
        assert "result" in answer, answer
        return answer["result"]

    def import_template(self, text):
        everything = {"createMissing": True, "updateExisting": True}
        parts = ("groups" if self.release < 7 else "template_groups", "templates", "items",
                 "triggers", "graphs", "discoveryRules", "valueMaps")
        self.call("configuration.import", format="yaml", source=text,
                  rules=dict.fromkeys(parts, everything))

    def add_host(self, name, template, snmp_port, macros):
        [found] = self.call("template.get", filter={"host": template})
        [group] = self.call("hostgroup.get", filter={"name": "Linux servers"}, output=["groupid"])
        return self.call(
            "host.create", host=name, groups=[group],
            templates=[{"templateid": found["templateid"]}],
            macros=[{"macro": f"{{${key}}}", "value": value} for key, value in macros.items()],
            interfaces=[{"type": 2, "main": 1, "useip": 1, "ip": "127.0.0.1", "dns": "",
                         "port": snmp_port, "details": {"version": 2, "community": "public"}}],
        )["hostids"][0]

    def wait_configured(self, host, timeout):
        """Until the server knows all that is in the database: it then collects a newer item."""
        [item] = self.call("item.create", hostid=host, name="Uptime", key_="zabbix[uptime]",
                           type=INTERNAL, value_type=UNSIGNED, delay="1s")["itemids"]
        wait_for(lambda: self.call("history.get", itemids=item, limit=1), "an update", timeout)

    def set_macro(self, host, name, value):
        [macro] = self.call("usermacro.get", hostids=host, filter={"macro": f"{{${name}}}"})
        self.call("usermacro.update", hostmacroid=macro["hostmacroid"], value=value)
