"""Trains one XGBoost model across the workers. Each has the rows of one class only, so none could learn it alone."""

import os
import socket
import time

import numpy
import xgboost
from xgboost.tracker import RabitTracker

ROWS = 200


def resolve(name: str) -> str:
    """DNS learns of a pod a moment after it starts."""
    while True:
        try:
            return socket.gethostbyname(name)
        except socket.gaierror:
            time.sleep(0.2)


def train(task: int) -> None:
    rows = numpy.random.default_rng(task).random((ROWS, 1)) + 2 * task
    data = xgboost.DMatrix(rows, label=numpy.full(ROWS, task))
    model = xgboost.train({"objective": "binary:logistic", "nthread": 1}, data, num_boost_round=10)
    classes = model.predict(xgboost.DMatrix(numpy.array([[0.5], [2.5]]))).round().astype(int).tolist()
    print(f"rank {xgboost.collective.get_rank()} of {xgboost.collective.get_world_size()} predicts {classes}")


def main() -> None:
    task = int(os.environ["DMLC_TASK_ID"])
    address = resolve(os.environ["DMLC_TRACKER_URI"])
    port = int(os.environ["DMLC_TRACKER_PORT"])
    if task == 0:
        tracker = RabitTracker(int(os.environ["DMLC_NUM_WORKER"]), address, port, sortby="task")
        tracker.start()
    with xgboost.collective.CommunicatorContext(
        dmlc_tracker_uri=address, dmlc_tracker_port=port, dmlc_task_id=str(task), dmlc_retry=30
    ):
        train(task)
    if task == 0:
        tracker.wait_for()


if __name__ == "__main__":
    main()
