"""An OTLP/HTTP receiver on loopback."""

import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


@dataclass
class Span:
    name: str
    id: str
    parent: str
    trace: str
    start: int
    failed: bool
    attributes: dict


def _values(attributes):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in attributes}


class Collector(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.spans, self.metrics, self.received = [], {}, b""
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def named(self, name):
        return [span for span in self.spans if span.name == name]

    def tree(self, parent="", depth=0):
        """One line for each span, indented under its parent, in order of starting."""
        children = sorted((s for s in self.spans if s.parent == parent), key=lambda s: s.start)
        return [
            line
            for span in children
            for line in ["  " * depth + span.name, *self.tree(span.id, depth + 1)]
        ]

    def take_traces(self, body):
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
            for s in (span for scope in resource.scope_spans for span in scope.spans):
                ids = (s.span_id.hex(), s.parent_span_id.hex(), s.trace_id.hex())
                failed = s.status.code == s.status.STATUS_CODE_ERROR
                self.spans.append(
                    Span(s.name, *ids, s.start_time_unix_nano, failed, _values(s.attributes))
                )

    def take_metrics(self, body):
        for resource in ExportMetricsServiceRequest.FromString(body).resource_metrics:
            for metric in (each for scope in resource.scope_metrics for each in scope.metrics):
                points = metric.histogram.data_points
                self.metrics[metric.name] = [(_values(p.attributes), p) for p in points]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.received += body
        getattr(self.server, f"take_{self.path.removeprefix('/v1/')}")(body)
        self.send_response(200)
        self.end_headers()

    def log_message(self, *arguments):
        pass
