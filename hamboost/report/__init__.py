"""Plots and the one-page HTML report. See docs/report.md."""

from hamboost.report import plots
from hamboost.report.assessment import Assessment
from hamboost.report.page import report_html, write_report

__all__ = ["Assessment", "plots", "report_html", "write_report"]
