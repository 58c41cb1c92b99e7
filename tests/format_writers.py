"""Writing one table in every format that is read. Each writer returns the options that its file needs."""

import json
import zipfile
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd
import rdata
from scipy.io import savemat


def write_delimited(**options):
    def write(table, path):
        table.to_csv(path, **{"index": False} | options)
        return {}

    return write


def write_headerless(table, path):
    path.write_text("# booth 2\n" + table.to_csv(index=False, header=False), "utf-8")
    return {"header": list(table)}


def write_r_table(table, path):
    """As write.table(quote = FALSE) does: spaces, and row names with no header."""
    table.set_axis(range(1, len(table) + 1)).to_csv(path, sep=" ", index_label=False, na_rep="NA")
    return {}


def write_joined(table, path):
    first, second = table[: len(table) // 2], table[len(table) // 2 :]
    path.write_text(first.to_csv(index=False) + "\ufeff" + second[second.columns[::-1]].to_csv(index=False), "utf-8")
    return {}


def list_records(table):
    return json.loads(table.to_json(orient="records"))


def write_json(join):
    def write(table, path):
        path.write_text(join(list_records(table)), "utf-8")
        return {}

    return write


def write_eprime(table, path):
    lines = ["*** Header Start ***", "Experiment: wm", "*** Header End ***"]
    for record in list_records(table):
        for level, attributes in ((3, {"Colour": 1}), (3, {"Colour": 2}), (2, record)):
            lines += [f"\tLevel: {level}", "\t*** LogFrame Start ***"]
            lines += [f"\t{name}: {'' if value is None else value}" for name, value in attributes.items()]
            lines.append("\t*** LogFrame End ***")
    path.write_bytes("\r\n".join(lines).encode("utf-16-le"))
    return {"columns": {"colour": "", "experiment": ""}}


def write_ods_rows(path, rows):
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet", zipfile.ZIP_STORED)
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {namespaces}><office:body><office:spreadsheet><table:table table:name="a">'
            f"{''.join(rows)}</table:table></office:spreadsheet></office:body></office:document-content>",
        )


def format_ods_cell(value):
    if isinstance(value, str):
        return f'<table:table-cell office:value-type="string"><text:p>{escape(value)}</text:p></table:table-cell>'
    return (
        "<table:table-cell/>"
        if pd.isna(value)
        else f'<table:table-cell office:value-type="float" office:value="{value}"/>'
    )


def write_ods(table, path):
    rows = [list(table), *table.itertuples(index=False)]
    write_ods_rows(path, (f"<table:table-row>{''.join(map(format_ods_cell, row))}</table:table-row>" for row in rows))
    return {}


def write_with(save):
    def write(table, path):
        save(table, path)
        return {}

    return write


def with_object_text(table):
    return table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), object))


def write_mat_matrix(table, path):
    """A matrix holds only numbers, so each id is a code."""
    codes, ids = pd.factorize(table["participant"])
    numbers = table.assign(participant=codes + 1000.0).to_numpy(float)
    savemat(path, {"results": numbers, "gamma": np.eye(3)}, do_compression=True)
    return {"header": list(table), "codes": {"participant": dict(enumerate(ids, 1000))}}


WRITERS = {
    "comma.csv": write_delimited(),
    "semicolon.csv": write_delimited(sep=";", decimal=",", encoding="cp1252"),
    "quoted.csv": write_delimited(quoting=1, encoding="utf-8-sig"),
    "tab.tsv": write_delimited(sep="\t", encoding="utf-16"),
    "big_endian.txt": write_delimited(sep="\t", encoding="utf-16-be"),
    "utf32.txt": write_delimited(sep="|", encoding="utf-32"),
    "joined.csv": write_joined,
    "headerless.dat": write_headerless,
    "r_table.txt": write_r_table,
    "array.json": write_json(json.dumps),
    "collection.json": write_json(lambda records: json.dumps({"trials": records}, indent=1)),
    "lines.jsonl": write_json(lambda records: "\n".join(map(json.dumps, records))),
    "jatos.txt": write_json(lambda records: f"{json.dumps(records[:3])}\n{json.dumps(records[3:])}\n"),
    "eprime.txt": write_eprime,
    "sheet.xlsx": write_with(lambda table, path: table.to_excel(path, index=False)),
    "sheet.ods": write_ods,
    "table.parquet": write_with(pd.DataFrame.to_parquet),
    "frame.rds": write_with(lambda table, path: rdata.write_rds(path, with_object_text(table))),
    "workspace.RData": write_with(lambda table, path: rdata.write_rda(path, {"n": 3, "d": with_object_text(table)})),
    "matrix.mat": write_mat_matrix,
    "vectors.mat": write_with(
        lambda table, path: savemat(path, {"d": {name: table[name].to_numpy() for name in table}})
    ),
    "structs.mat": write_with(lambda table, path: savemat(path, {"log": {"trials": table.to_records(index=False)}})),
    "cells.mat": write_with(lambda table, path: savemat(path, {"c": np.vstack([list(table), table.to_numpy(object)])})),
}
