import asyncio

from dume.gateway.stages import Stages


async def request(stages, name, log):
    await stages.next(gathers=True)
    for stage in "123":
        log.append(name + stage)
        await stages.next()


def test_requests_that_arrive_together_take_each_stage_together():
    async def three(log):
        stages = Stages()
        await asyncio.gather(*(request(stages, name, log) for name in "abc"))

    log = []
    asyncio.run(three(log))
    assert log == ["a1", "b1", "c1", "a2", "b2", "c2", "a3", "b3", "c3"]


def test_a_request_that_is_alone_waits_once_even_after_another_hung_up():
    async def alone(log):
        stages = Stages()
        gone = asyncio.create_task(request(stages, "gone", log))
        await asyncio.sleep(0)
        gone.cancel()
        await asyncio.wait([gone])
        task = asyncio.create_task(request(stages, "a", log))
        while not task.done():
            await asyncio.sleep(0)
            log.append("turn")

    log = []
    asyncio.run(alone(log))
    assert log == ["turn", "a1", "a2", "a3", "turn"]
