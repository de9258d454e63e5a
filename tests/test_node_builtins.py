"""No module that ships with Node is an unknown package."""

from blast_radius.scan import take_inventory

BUILTINS = """
    _http_agent _http_client _http_common _http_incoming _http_outgoing _http_server _stream_duplex
    _stream_passthrough _stream_readable _stream_transform _stream_wrap _stream_writable _tls_common _tls_wrap assert
    assert/strict async_hooks buffer child_process cluster console constants crypto dgram diagnostics_channel dns
    dns/promises domain events fs fs/promises http http2 https inspector inspector/promises module net os path
    path/posix path/win32 perf_hooks process punycode querystring readline readline/promises repl sea stream
    stream/consumers stream/promises stream/web string_decoder sys test test/reporters timers timers/promises tls
    trace_events tty url util util/types v8 vm wasi worker_threads zlib
"""


def test_every_built_in_module_is_known(tmp_path):
    lines = [f"require('node:{name}').anything();" for name in [*BUILTINS.split(), "not-built-in"]]
    lines.append("new (require('node:sqlite').DatabaseSync)(':memory:');")  # An npm package shares its name.
    (tmp_path / "server.js").write_text("\n".join(lines))

    spots = take_inventory(tmp_path).blind_spots

    assert [spot.name for spot in spots if spot.kind == "unknown-package"] == ["not-built-in"]
