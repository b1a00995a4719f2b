"""The tracker vendor's own fixations and saccades."""

from gazebench.data.recording import Recording
from gazebench.errors import DataError
from gazebench.events.core import EventInterface, Events, events_from_runs, run_starts


class Native(EventInterface):
    def detect(self, recording: Recording) -> Events:
        if recording.label is None:
            raise DataError(
                "A recording has no vendor fixation or saccade labels, which native events need. "
                "Use event_interface=ivt, or target_event_interface=ivt for the target."
            )
        trace = recording.trace()
        label = recording.label[trace.row]
        starts = run_starts(trace, label)
        return events_from_runs(recording, trace, starts, label[starts], interface=self)
