"""What to generate for a target: which languages, how much of each, and within which limits."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from corpus.errors import InputError
from fuzz.generator import Settings
from fuzz.generator.onnx import FEATURES, is_onnx_name
from fuzz.targets import Spec
from fuzz.targets.target import LANGUAGES, Target

_LEAST_SHARE = 0.15  # of the time, since a language that has run dry may yield again
_MEMORY_SECONDS = 1800.0  # of a target's time, after which a finding counts half
_PRIOR_SECONDS = 30.0  # each language starts as if it had found one bug in this time
_EXPORTERS_WORTH = 0.25  # a bug in PyTorch is not what this target's campaign was run for


def languages_for(spec: Spec, settings: Settings) -> tuple[str, ...]:
    """Those that the target reads and that can hold all that was asked for. At least one."""
    if settings.language:
        spec.reading(LANGUAGES[settings.language])
        if settings.language == "onnx" and (clash := _against_onnx(spec)):
            raise InputError(f"{spec} cannot read ONNX with {clash}. Leave that option out")
        return (settings.language,)
    if _takes_python(spec, settings):
        return ("torch", "python")
    if "onnx" not in spec.target.reads or _against_onnx(spec) or settings.large_bytes:
        return ("torch",)
    named = {"onnx" if is_onnx_name(name) else "torch" for name in settings.ops}
    if named:
        return tuple(name for name in LANGUAGES if name in named)
    asked = {*settings.features, *settings.with_features}
    if asked - set(FEATURES) or {"exporter", "decompose"} & spec.chosen.keys():
        return ("torch",)
    return spec.target.languages or ("torch", "onnx")


def _takes_python(spec: Spec, settings: Settings) -> bool:
    """By default where Dynamo runs, unless the campaign was narrowed to something else."""
    is_narrowed = settings.ops or settings.dtypes or settings.large_bytes or spec.for_gpu
    is_asked = "python" in fitted(settings, spec.target).allowed_features
    return is_asked and "python" in spec.target.reads and not is_narrowed


def _against_onnx(spec: Spec) -> str:
    """An option that the user has set to another value than ONNX models need."""
    needed = spec.target.reads["onnx"].items()
    return ",".join(f"{k}={spec.chosen[k]}" for k, v in needed if spec.chosen.get(k, v) != v)


def spoken(settings: Settings, language: str) -> Settings:
    """For one language. Where the ops of both are named, each gets its own."""
    own = [name for name in settings.ops if is_onnx_name(name) == (language == "onnx")]
    ops = settings.ops if settings.language else tuple(own) or settings.ops
    excluded = [
        name for name in settings.exclude_ops if language == "onnx" or not is_onnx_name(name)
    ]
    return replace(settings, language=language, ops=ops, exclude_ops=tuple(excluded))


def for_kernels(settings: Settings) -> Settings:
    """Without what tests tracing, which comes before any choice of a code generator."""
    asked = {*settings.features, *settings.with_features}
    traced = tuple(name for name in ("aliases", "calls", "python") if name not in asked)
    return replace(settings, exclude_features=settings.exclude_features + traced)


def fitted(settings: Settings, target: Target) -> Settings:
    """Within what the target says that it takes, unless the user has asked for more by name."""
    asked = {*settings.features, *settings.with_features}
    excluded = tuple(name for name in target.exclude_features if name not in asked)
    return replace(
        settings,
        offered=target.features,
        dtypes=settings.dtypes or target.dtypes,
        exclude_features=settings.exclude_features + excluded,
    )


@dataclass
class Split:
    """Shares one target's time between languages, by the new bugs that each has lately found."""

    seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    found: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    _owed: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    def shares(self, languages: Sequence[str]) -> dict[str, float]:
        rates = {n: (self.found[n] + 1) / (self.seconds[n] + _PRIOR_SECONDS) for n in languages}
        if "python" in rates and len(rates) > 1:  # Dynamo's many faults would take all the time
            rates["python"] = 0
        free = 1 - _LEAST_SHARE * len(languages)
        return {n: _LEAST_SHARE + free * rate / sum(rates.values()) for n, rate in rates.items()}

    def next(self, languages: Sequence[str], running: Sequence[str] = ()) -> str:
        """The one that is furthest behind its share. `running` are those that workers have now."""
        return max(languages, key=lambda name: self._owed[name] - running.count(name))

    def spend(self, language: str, seconds: float, languages: Sequence[str]) -> None:
        for name, share in self.shares(languages).items():
            self._owed[name] += seconds * (share - (name == language))
        for counts in (self.seconds, self.found):
            for name in counts:
                counts[name] *= 0.5 ** (seconds / _MEMORY_SECONDS)
        self.seconds[language] += seconds

    def reward(self, language: str, *, is_targets_own: bool) -> None:
        self.found[language] += 1 if is_targets_own else _EXPORTERS_WORTH
