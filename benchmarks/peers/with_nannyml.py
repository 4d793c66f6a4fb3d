"""NannyML with its defaults: Jensen-Shannon distance, three deviations above the reference's chunks."""

import warnings

import nannyml
from modes import TIME, main


def drifted(reference, current):
    columns = [column for column in reference.columns if column != TIME]
    # With times, a chunk is a day, so that the threshold is learned from windows like the one under test.
    chunks = {"timestamp_column_name": TIME, "chunk_period": "D"} if TIME in reference else {}
    calculator = nannyml.UnivariateDriftCalculator(column_names=columns, **chunks).fit(reference)
    result = calculator.calculate(current).filter(period="analysis").to_df()
    return [column for column in columns if result[column, "jensen_shannon", "alert"].any()]


if __name__ == "__main__":
    # The window under test is one chunk by design.
    warnings.filterwarnings("ignore", "The resulting number of chunks is too low")
    main(drifted)
