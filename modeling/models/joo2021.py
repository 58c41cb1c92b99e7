"""The generative memory model of Joo et al. (2021), and its rivals."""

from modeling.memory.recall import GEMM, MemoryModel

MODELS = [
    GEMM,
    MemoryModel("constant", ("b0",)),
    MemoryModel("linear", ("b0", "b1")),
    MemoryModel("proportional", ("b1",)),
    MemoryModel("gaussian", lognormal=False),
    MemoryModel("clock", clock=True),
]
