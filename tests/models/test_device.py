import threading

import pytest
import torch

from pairsieve.errors import Unavailable
from pairsieve_worker.models.device import Device
from tests.harness import wait_for


def test_out_of_memory_halves_the_batch_and_goes_on():
    device, sizes = Device("cpu"), []

    def work(part):
        sizes.append(part.stop - part.start)
        if sizes[-1] > 2:
            raise torch.OutOfMemoryError
        return list(range(10))[part]

    assert device.in_batches("model", 10, 8, work) == [[0, 1], [2, 3], [4, 5], [6, 7], [8, 9]]
    assert sizes == [8, 4, 2, 2, 2, 2, 2]


def test_out_of_memory_on_one_item_is_a_fault():
    def work(part):
        raise torch.OutOfMemoryError

    with pytest.raises(torch.OutOfMemoryError):
        Device("cpu").in_batches("model", 4, 4, work)


def test_a_score_that_is_not_finite_is_a_fault_and_no_verdict():
    with pytest.raises(Unavailable, match="not finite"):
        Device("cpu").run("model", lambda batch: batch / 0, torch.zeros(2, 1))


def test_urgent_work_goes_first_and_the_rest_in_turn():
    device, order = Device("cpu", cores=2), []

    def take_turn(name):
        device.enter_thread(urgent=name == "urgent")
        with device.turn():
            order.append(name)

    threads = [threading.Thread(target=take_turn, args=(name,)) for name in ("first", "second", "urgent")]
    with device.turn():
        for count, thread in enumerate(threads, 1):
            thread.start()
            wait_for(lambda count=count: len(device._waiting) == count)
    for thread in threads:
        thread.join()
    assert order == ["urgent", "first", "second"]
