PAGE = {"Origin": "https://app.example"}
ASKING = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "mcp-method"}


def test_only_a_listed_page_can_call_and_read_the_challenge(outside, settings):
    def preflight():
        return outside.begin("OPTIONS", outside.address, PAGE | ASKING).result(30)

    for listed in [[], ["https://other.example"]]:
        settings.AGENTSITE_GATEWAY_ORIGINS = listed
        assert not preflight().is_success
        assert outside.message("tools/list", headers=PAGE).status_code == 403
    settings.AGENTSITE_GATEWAY_ORIGINS = [PAGE["Origin"]]
    assert preflight().headers["Access-Control-Allow-Headers"] == "mcp-method"
    answer = outside.message("tools/list", headers=PAGE).raise_for_status()
    assert answer.headers["Access-Control-Allow-Origin"] == PAGE["Origin"]
    outside.token = "wrong"
    refusal = outside.message("tools/list", headers=PAGE)
    assert "WWW-Authenticate" in refusal.headers["Access-Control-Expose-Headers"]
