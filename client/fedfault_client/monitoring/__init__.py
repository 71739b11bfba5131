"""Following machines over time: recordings as they arrive, alarms, their history and MQTT."""
