"""Printing figures beside their targets."""

from statistics import median, quantiles

verdicts = []


def figure(what, text):
    print(f"    {what}: {text}", flush=True)


def target(what, value, most, unit=""):
    line = f"{'holds ' if value <= most else 'MISSED'}  {what}: {number(value)}{unit}"
    verdicts.append(f"{line} (target: at most {number(most)})")
    print(verdicts[-1], flush=True)


def number(value):
    return f"{value:,.0f}" if isinstance(value, int) or abs(value) >= 10 else f"{value:.2f}"


def p95(values):
    return quantiles(values, n=20, method="inclusive")[-1]


def spread(seconds):
    return f"median {1000 * median(seconds):.0f} ms, p95 {1000 * p95(seconds):.0f} ms"


def span(milliseconds):
    least, most = min(milliseconds), max(milliseconds)
    return f"median {median(milliseconds):.1f} ms, from {least:.1f} to {most:.1f}"
