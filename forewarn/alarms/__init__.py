"""From scores to alarms, and from alarms to figures with intervals."""
