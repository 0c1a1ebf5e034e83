"""A private Prometheus."""

import json
import urllib.parse

import yaml

from noc import BUILT, SOURCE, fetch


def start_prometheus(noc, debian, exporter, hosts, fabric_hosts=(), period="5s"):
    """With the shipped example, made quick. Return a function that evaluates a query."""
    config = yaml.safe_load((BUILT / "prometheus/prometheus.yml").read_text())
    config["global"] = {"evaluation_interval": "1s"}
    config["rule_files"] = [str(SOURCE / "prometheus/alerts.yml")]
    for job, targets in zip(config["scrape_configs"], (hosts, fabric_hosts)):
        job.update(scrape_interval=period, scrape_timeout=period)
        job["relabel_configs"][-1]["replacement"] = str(exporter)
        noc.write(job["file_sd_configs"][0]["files"][0],
                  yaml.dump([{"targets": [str(host.snmpd.address) for host in targets]}]))
    address = noc.port()
    process = noc.start(
        "prometheus", debian / "usr/bin/prometheus", f"--web.listen-address={address}",
        f"--config.file={noc.write('prometheus.yml', yaml.dump(config))}",
        f"--storage.tsdb.path={noc.folder / 'data'}")
    process.wait_until(lambda: fetch(f"http://{address}/-/ready"), "Prometheus")
    return lambda path, **query: json.loads(fetch(
        f"http://{address}/api/v1/{path}?{urllib.parse.urlencode(query)}"))["data"]
