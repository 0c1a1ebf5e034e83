"""The files that the integrations ship."""

import yaml


def load_yaml(text):
    """By libyaml: safe_load() takes seconds for the Zabbix template."""
    return yaml.load(text, yaml.CSafeLoader)
