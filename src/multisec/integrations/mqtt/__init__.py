"""Home Assistant, contacts and relays over MQTT."""
