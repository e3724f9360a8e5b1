import asyncio
import threading

from textual.containers import Vertical
from textual.widgets import Static

from requal_tui.errors import BadInputError
from requal_tui.screens.jobs import OrderlyApp, finish_unlabelled_jobs, in_thread, job


@job
async def run_job(owner, call, done, failed=None):
    done(await in_thread(call, failed=failed))


async def finished(app):
    await asyncio.gather(*(worker.wait() for worker in app.workers), return_exceptions=True)


async def test_a_newer_job_replaces_a_slow_one_and_an_error_becomes_a_message():
    started, released, answers = threading.Event(), threading.Event(), []

    def slow():
        started.set()
        released.wait(60)
        return "stale"

    def bad():
        raise BadInputError("old.jsonl: empty")

    app = OrderlyApp()
    async with app.run_test():
        run_job(app, slow, answers.append)
        await asyncio.to_thread(started.wait, 60)
        run_job(app, lambda: "fresh", answers.append)
        released.set()
        await finished(app)
        run_job(app, bad, answers.append, failed=lambda said: answers.append([said]))
        await finished(app)
    assert answers == ["fresh", ["old.jsonl: empty"]]


async def test_an_answer_is_not_given_to_an_owner_that_is_being_removed():
    released, answers = threading.Event(), []

    class Lingering(Static):
        async def on_unmount(self):
            released.set()
            await finished(self.app)

    app = OrderlyApp()
    async with app.run_test():
        owner = Vertical(Lingering())
        await app.mount(owner)
        run_job(owner, lambda: released.wait(60), answers.append)
        await owner.remove()
    assert released.is_set() and answers == []


async def test_a_save_that_is_under_way_at_quitting_is_finished():
    started, released, saved = threading.Event(), threading.Event(), []

    def save():
        started.set()
        saved.append(released.wait(60))

    app = OrderlyApp()
    async with app.run_test():
        run_job(app, save, print)
        await asyncio.to_thread(started.wait, 60)
    threading.Timer(0.05, released.set).start()
    finish_unlabelled_jobs()
    assert saved == [True]
