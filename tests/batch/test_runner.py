import time

from unmurk.batch.jobs import Job
from unmurk.batch.report import Reporter
from unmurk.batch.runner import SPARE_THREADS, Runner
from unmurk.batch.storage import locate
from unmurk.files import FileOptions
from unmurk.settings import Settings


def jobs_for(names):
    return (Job(locate(name), locate(f"out/{name}")) for name in names)


def test_jobs_are_drawn_only_a_few_ahead(here):
    outcomes, ahead = [], []

    def jobs():
        for drawn, job in enumerate(jobs_for(f"{number}.jpg" for number in range(200))):
            ahead.append(drawn - len(outcomes))
            yield job

    Runner(Settings(), FileOptions(), cores=2).run(jobs(), outcomes.append)
    assert len(outcomes) == 200
    assert max(ahead) <= 2 * (2 + SPARE_THREADS)


def test_a_log_gets_a_clips_progress_and_time_left_now_and_then(monkeypatch, capsys):
    reporter = Reporter(json_lines=False)
    for second in range(25):
        monkeypatch.setattr(time, "monotonic", lambda second=second: second)
        reporter.clip_progress(locate("a.mp4"), 10 * second, 1000)
    assert capsys.readouterr().err.splitlines() == [
        "a.mp4: frame 100 of 1000, 1 min 30 s left",
        "a.mp4: frame 200 of 1000, 1 min 20 s left",
    ]
