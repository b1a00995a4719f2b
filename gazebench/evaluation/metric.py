"""What a metric is. Declarations are stored with results, so they can be shown without the code."""

from typing import Any, Literal, NamedTuple

Role = Literal["source", "target"]
DOMAINS: dict[Role, str] = {"source": "ind", "target": "ood"}

# answer    ranks the settings of a sweep; the last evaluation in `eval=` that has one gives the verdict
# baseline  what the answers and results of its table are to be read against, on the same scale
# cost      the price of a good answer, such as tokens per second; shown beside answers, and plotted
# result    printed after a run
# detail    in the files and the report only
# matrix    counts by `label` and `predicted`, with no single value
Kind = Literal["answer", "baseline", "cost", "result", "detail", "matrix"]


class Formula(NamedTuple):
    """A function of other metrics. Over folds it is taken of their pooled values, not averaged."""

    function: Literal["exp2", "nats", "relative_change", "share_of_lead"]
    of: tuple[str, ...]
    otherwise: tuple[str, ...] = ()  # the inputs to use where those are undefined


class Point(NamedTuple):
    """A metric's place in a line chart. The metrics of one table and role share the chart."""

    line: str
    axis: str
    x: float


class Metric(NamedTuple):
    """With `{domain}` (ind, ood) or `{role}` (source, target) in its name, it is measured on both datasets.

    Its value is the sum of its scores' totals over the sum of their counts, within a job and over folds
    alike. Where scores have labels, it is the mean of that ratio over the labels.
    """

    name: str
    title: str
    meaning: str  # one plain sentence for a newcomer
    table: str = ""  # the title of the table that shows it; by default its evaluation's
    unit: str = ""
    better: Literal["lower", "higher"] | None = None
    kind: Kind = "result"
    digits: int = 3
    per_token: bool = False  # so it does not rank tokenizers with different alphabets
    share: bool = False  # it runs from 0 to 1, and so does its interval
    pools: bool = True  # False: its mean over folds would mean nothing
    formula: Formula | None = None
    beside: str | None = None  # for a baseline: the metric that it is read against
    rate: str | None = None  # for a distortion: the rate that it is plotted against
    point: Point | None = None
    loss: str | None = None  # its name in losses.parquet and per_person.csv, for sums of bits
    role: Role | None = None  # the dataset that it is measured on
    family: str | None = None  # the name that its twin on the other dataset shares

    def on(self, role: Role) -> Metric:
        """The metric as measured on one dataset."""
        if "{" not in self.name:
            return self

        def filled(text: str) -> str:
            return text.format(domain=DOMAINS[role], role=role)

        return self._replace(
            name=filled(self.name),
            role=role,
            family=self.name,
            beside=self.beside and filled(self.beside),
            rate=self.rate and filled(self.rate),
            loss=self.loss and filled(self.loss),
            formula=self.formula and self.formula._replace(of=tuple(map(filled, self.formula.of))),
        )

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in self._asdict().items() if value is not None}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Metric:
        metric = cls(**saved)
        if metric.formula:
            function, of, otherwise = metric.formula
            metric = metric._replace(formula=Formula(function, tuple(of), tuple(otherwise)))
        return metric._replace(point=metric.point and Point(*metric.point))
