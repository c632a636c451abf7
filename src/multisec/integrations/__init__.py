"""Links to other systems: a monitoring station, an MQTT broker, relays and a heartbeat monitor."""
