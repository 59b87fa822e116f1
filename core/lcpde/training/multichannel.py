"""Trains one model per fluorescence channel, so that there is no crosstalk between channels."""

from dataclasses import replace
from statistics import fmean
from typing import Any

from lcpde.errors import LcpdeError
from lcpde.methods.base import Method, Trainer, TrainingContext
from lcpde.model.base import Model
from lcpde.model.multichannel import ModelSet, get_channel_name
from lcpde.progress import Progress

_REDUCTION_BY_FIELD: dict[str, Any] = {
    "objective": fmean,
    "data_term": fmean,
    "penalty": fmean,
    "nonzero": sum,
}
"""How `Progress` fields are combined over channels. The others are the first running channel's."""


class _MultichannelTrainer:
    """Steps each channel's trainer in turn, and combines their progress."""

    def __init__(self, trainers: dict[str, Trainer]) -> None:
        self._trainers = trainers
        self._last_progress: dict[str, Progress] = {}
        self._pending_channels = list(trainers)

    def step(self) -> Progress:
        # A channel is removed only after its step, so that a cancelled step resumes with it.
        while self._pending_channels:
            channel = self._pending_channels[0]
            self._last_progress[channel] = self._trainers[channel].step()
            del self._pending_channels[0]
        running_channels = [
            channel for channel, progress in self._last_progress.items() if not progress.stop_reason
        ]
        self._pending_channels = running_channels or list(self._trainers)
        combined_fields: dict[str, Any] = {}
        for field, reduce_values in _REDUCTION_BY_FIELD.items():
            values = [getattr(progress, field) for progress in self._last_progress.values()]
            combined_fields[field] = None if None in values else reduce_values(values)
        return replace(self._last_progress[self._pending_channels[0]], **combined_fields)

    def change_setting(self, name: str, value: Any) -> None:
        self._pending_channels = list(self._trainers)
        for trainer in self._trainers.values():
            trainer.change_setting(name, value)

    def build_model(self) -> Model:
        return ModelSet(
            {channel: trainer.build_model() for channel, trainer in self._trainers.items()}
        )

    @property
    def inactive_settings(self) -> frozenset[str]:
        return frozenset().union(
            *(trainer.inactive_settings for trainer in self._trainers.values())
        )


def create_trainer(method: Method, context: TrainingContext) -> Trainer:
    """Return the method's trainer, wrapped per channel if `context.pairs` have channel indices."""
    channels = {pair.channel for pair in context.pairs}
    if channels == {None}:
        return method.make_trainer(context)
    if None in channels:
        raise LcpdeError(
            "some pairs are channels of a stack and some are not; train on them in separate runs"
        )
    trainers = {}
    for channel in sorted(channel or 0 for channel in channels):
        pairs = [pair for pair in context.pairs if pair.channel == channel]
        start = context.initial_model and context.initial_model.for_channel(channel)
        trainers[get_channel_name(channel)] = method.make_trainer(
            replace(context, pairs=pairs, initial_model=start)
        )
    return _MultichannelTrainer(trainers)
