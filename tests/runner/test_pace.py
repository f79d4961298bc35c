import asyncio

from inspect_coco.runner.pace import Pace


async def peak_concurrency(pace, epochs, finish):
    running, peaks = 0, []

    async def epoch(number):
        nonlocal running
        if await pace.acquire(number):
            running += 1
            peaks.append(running)
            await asyncio.sleep(0.002)
            running -= 1
            pace.release(number, *finish(number))

    await asyncio.gather(*map(epoch, range(epochs)))
    return peaks


def test_throttling_lowers_concurrency_and_success_restores_it():
    said = []

    async def main():
        pace = Pace(8, said.append)
        return await peak_concurrency(pace, 150, lambda n: (0, "rate_limit" if n < 14 else None))

    peaks = asyncio.run(main())
    assert max(peaks[:8]) == 8 and max(peaks[14:17]) <= 3 and max(peaks[-20:]) == 8
    assert "throttling" in said[0]


def test_the_token_ceiling_holds_with_epochs_in_parallel():
    async def main():
        pace = Pace(8, print, max_tokens=1050)
        return await peak_concurrency(pace, 50, lambda n: (100, None)), pace.stopped

    peaks, stopped = asyncio.run(main())
    assert len(peaks) == 10 and max(peaks) > 1
    assert "--max-tokens" in stopped
