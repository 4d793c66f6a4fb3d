"""A HyperLogLog estimate of the number of distinct keys, for histograms too coarse to tell. It is within
3.3% (one standard error), and merges exactly, as each register is a maximum."""

import numpy as np

from driftmon.histograms.kernel import subkernel
from driftmon.histograms.machine import Integers, fold_multiply, leading_zeros, unsigned
from driftmon.histograms.packing import read_array
from driftmon.histograms.workspace import REGISTERS, Work

GREATEST_RANK = 55


@subkernel
def observe(work: Work, key: int) -> None:
    mixed = fold_multiply(fold_multiply(key, 0x5851F42D4C957F2D) ^ 0x14057B7EF767814F, 0x2545F4914F6CDD1D)
    register, rank = unsigned(mixed & (REGISTERS - 1)), leading_zeros(mixed | (REGISTERS - 1)) + 1
    if rank > work.registers[register]:
        work.registers[register] = rank


@subkernel
def add_registers(work: Work, address: int) -> int:
    registers = work.origins[:REGISTERS]
    address = read_array(address, registers)
    for index in range(REGISTERS):
        work.registers[index] = max(work.registers[index], registers[index])
    return address


def estimate(registers: Integers) -> float:
    raw = 0.7213 / (1 + 1.079 / REGISTERS) * REGISTERS**2 / np.exp2(-registers).sum()
    empty = REGISTERS - np.count_nonzero(registers)
    return float(REGISTERS * np.log(REGISTERS / empty) if empty and raw < 2.5 * REGISTERS else raw)
