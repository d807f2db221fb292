"""The steps of scripts/publish_reports.py."""
