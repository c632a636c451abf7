def test_delays_hold_and_incident_ids_stay_unique_when_the_wall_clock_jumps_an_hour_each_way(start_site):
    site = start_site(timing={"exit_delay_s": 250})
    site.arm()
    start_time = site.clock.wall_time
    for index, jump_s in enumerate((3600, -3600, 0, 0), 1):
        site.advance(61)
        site.clock.wall_time = start_time + jump_s
        site.press_panic()
        assert (site.state, round(site.get_status()["remaining_s"])) == ("arming", 250 - 61 * index)
    ids = [incident.id for incident in site.incidents]
    assert (len(ids), len({incident_id[:15] for incident_id in ids}), site.get_logged_labels("notice")) == (4, 3, [])
