"""Turns the chapters into the site and into notebooks. `_config.yml` names the modules that are Sphinx extensions."""
