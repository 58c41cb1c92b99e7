"""Inputs that are just past each limit. Each writer returns the path to read, and a phrase of its refusal."""

import gzip
import struct
import zipfile
import zlib

import numpy as np
import openpyxl
import pandas as pd
import rdata

from participants import limits
from tests.format_writers import format_ods_cell, write_ods_rows

HEADER = "participant,set_size,target,response"
COUNTS = "participant,set_size,target,n_trials,n_yes"


def write_text(path, text, phrase):
    path.write_text(text)
    return path, phrase


def write_large_file(directory):
    with (directory / "a.csv").open("wb") as stream:
        stream.truncate(limits.MAX_FILE_BYTES + 1)
    return directory, "larger than 500 MB"


def write_sparse_json(directory):
    records = (f'{{"target":1,"response":1,"c{index % 990}":1}}' for index in range(110_000))
    return write_text(directory / "a.jsonl", "\n".join(records), "100,000,000 cells")


def write_sparse_eprime(directory):
    frames = (f"Level: 2\ntarget: 1\nresponse: 1\nc{index}: 1\n" for index in range(5000))
    return write_text(directory / "a.txt", "*** Header Start ***\n" + "".join(frames), "1,000 columns")


def write_stray_xlsx(directory):
    workbook = openpyxl.Workbook()
    workbook.active.append(HEADER.split(","))
    workbook.active["XFD1048576"] = "x"
    workbook.save(directory / "a.xlsx")
    return directory, "cell XFD1048576"


def write_stray_ods(directory):
    gap = '<table:table-row table:number-rows-repeated="999999"><table:table-cell/></table:table-row>'
    cells = '<table:table-cell table:number-columns-repeated="26"/>' + format_ods_cell("x")
    write_ods_rows(directory / "a.ods", [gap, f"<table:table-row>{cells}</table:table-row>"])
    return directory, "cell AA1000000"


def write_stray_xlsb(directory):
    with zipfile.ZipFile(directory / "a.xlsb", "w") as archive:
        archive.writestr(
            "xl/worksheets/sheet1.bin", b"\x81\x01\x00\x94\x01\x10" + struct.pack("<4I", 0, 999_999, 0, 99)
        )
    return directory, "cell CV1000000"


def write_stray_xls(directory):
    (directory / "a.xls").write_bytes(bytes(512) + b"\0\x02\x0e\0" + struct.pack("<2I3H", 0, 65536, 0, 256, 0))
    return directory, "cell IV65536"


def write_zeros(stream, size):
    for _ in range(size // limits.CHUNK_BYTES + 1):
        stream.write(bytes(limits.CHUNK_BYTES))


def write_compressed_xlsx(directory):
    archive = zipfile.ZipFile(directory / "a.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("xl/sharedStrings.xml", "w") as stream:
        write_zeros(stream, limits.MAX_WORKBOOK_BYTES)
    return directory, "1,000 MB uncompressed"


def write_compressed_rds(directory):
    with gzip.open(directory / "a.rds", "wb", 1) as stream:
        write_zeros(stream, limits.MAX_WORKSPACE_BYTES)
    return directory, "200 MB uncompressed"


def write_sequence_rds(directory):
    """R's serialisation of 1:2e9."""

    def encode_symbol(name):
        return struct.pack(">3i", 1, 0x40009, len(name)) + name

    pair, integers, doubles, nil, altrep = 2, 13, 14, 254, 238
    content = b"X\n" + struct.pack(">4i", 3, 0x40300, 0x30500, 5) + b"UTF-8" + struct.pack(">2i", altrep, pair)
    content += encode_symbol(b"compact_intseq") + struct.pack(">i", pair) + encode_symbol(b"base")
    content += struct.pack(">5i", pair, integers, 1, integers, nil) + struct.pack(">2i3di", doubles, 3, 2e9, 1, 1, nil)
    (directory / "a.rds").write_bytes(content)
    return directory, "5,000,000 rows"


def write_long_rds(directory):
    rdata.write_rds(directory / "a.rds", pd.DataFrame({"target": np.zeros(limits.MAX_ROWS + 1, np.int32)}))
    return directory, "5,000,000 rows"


def write_compressed_mat(directory):
    element = zlib.compress(struct.pack("<II", 14, 2_000_000_000) + bytes(1000))
    header = b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM"
    (directory / "a.mat").write_bytes(header + struct.pack("<II", 15, len(element)) + element)
    return directory, "200 MB uncompressed"


def write_long_parquet(directory):
    zeros = np.zeros(limits.MAX_ROWS + 1, np.int8)
    pd.DataFrame({"target": zeros, "response": zeros}).to_parquet(directory / "a.parquet")
    return directory, "5,000,000 rows"


def write_many_counts(directory):
    for index in range(100):
        (directory / f"{index}.csv").write_text(f"{COUNTS}\np{index},4,1,900000,5\n")
    return directory, "add up to 90,000,000 trials"


def write_wide_counts(directory):
    names = ",".join(f"c{index}" for index in range(900))
    return write_text(directory / "a.csv", f"{COUNTS},{names}\np1,4,1,900000,5{',1' * 900}\n", "100,000,000 cells")


SMALL_INPUTS = {
    "file size": write_large_file,
    "columns": lambda directory: write_text(directory / "a.csv", HEADER + ",x" * 1000 + "\n1,2", "1,000 columns"),
    "line length": lambda directory: write_text(directory / "a.csv", HEADER + "," * 25_000_000, "longer than 20 MB"),
    "JSON objects": lambda directory: write_text(directory / "a.json", "[" + "{}," * 5_000_001, "JSON objects"),
    "JSON cells": write_sparse_json,
    "E-Prime columns": write_sparse_eprime,
    "xlsx extent": write_stray_xlsx,
    "ods extent": write_stray_ods,
    "xls extent": write_stray_xls,
    "xlsb extent": write_stray_xlsb,
    "R sequence": write_sequence_rds,
    "R rows": write_long_rds,
    "MAT size": write_compressed_mat,
    "Parquet rows": write_long_parquet,
    "counts of one participant": lambda directory: write_text(
        directory / "a.csv", f"{COUNTS}\np1,4,1,4000000,5\n", "more than 1,000,000 trials"
    ),
    "counts of many files": write_many_counts,
    "cells of counts": write_wide_counts,
}
LARGE_INPUTS = {  # these take seconds to write
    "lines": lambda directory: write_text(directory / "a.csv", HEADER + f"\n{'p' * 80},4,1,1" * 5_000_001, "lines"),
    "trials of one participant": lambda directory: write_text(
        directory / "a.csv", HEADER + "\np1,4,1,1\np1,4,0,0" * 2_400_000, "more than 1,000,000 trials"
    ),
    "xlsx size": write_compressed_xlsx,
    "R size": write_compressed_rds,
}
