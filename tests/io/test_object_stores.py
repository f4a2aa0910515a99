import gzip
import io
import os
import traceback
import uuid

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import s3fs
from pandas.testing import assert_frame_equal

import daskprep as dp
from daskprep.io.parquet import parts, reader
from tests.io import s3

OLD = pd.DataFrame({"x": np.arange(40.0)})
NEW = OLD + 100


@pytest.fixture(scope="module")
def running_server():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        with s3.running() as server:
            yield server


class Bucket:
    def __init__(self, server):
        self.server, self.name = server, uuid.uuid4().hex
        # Not the instance that daskprep uses, whose listings then go stale as they would in life.
        self.store = s3fs.S3FileSystem(**server.options, use_listings_cache=False)
        self.store.call_s3("create_bucket", Bucket=self.name)

    def put(self, key, content, **options):
        if isinstance(content, pd.DataFrame):
            content = content.to_parquet(**options)
        self.store.call_s3("put_object", Bucket=self.name, Key=key, Body=content)
        self.server.calls.clear()
        return content

    def keys(self):
        found = self.store.call_s3("list_objects_v2", Bucket=self.name).get("Contents", [])
        return [each["Key"] for each in found]

    def read(self, key="out"):
        return dp.read(f"s3://{self.name}/{key}", storage_options=self.server.options)

    def write(self, table, key="out", n_parts=4, **options):
        self.server.calls.clear()
        url = f"s3://{self.name}/{key}"
        dp.write(
            dd.from_pandas(table, n_parts), url, storage_options=self.server.options, **options
        )


@pytest.fixture
def server(running_server):
    running_server.fault = lambda call: None
    return running_server


@pytest.fixture
def bucket(server):
    return Bucket(server)


def numbers(n_rows, n_columns):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, n_columns))).add_prefix("c")


def test_a_fit_fetches_little_more_than_its_columns(bucket, server):
    table, needed = numbers(20_000, 50), 0
    for n in range(2):
        group = pq.read_metadata(io.BytesIO(bucket.put(f"out/{n}.parquet", table))).row_group(0)
        needed += sum(group.column(at).total_compressed_size for at in (3, 30))
    frame = bucket.read()
    assert server.fetched < 60_000
    server.calls.clear()
    model = dp.PreProcess("center").fit(frame[["c3", "c30"]])
    np.testing.assert_allclose(model.mean_, table[["c3", "c30"]].mean())
    assert needed <= server.fetched < 1.01 * needed
    assert len(server.calls) <= 6


@pytest.mark.parametrize("is_cut", [False, True])
def test_a_large_row_group_is_fetched_once(bucket, server, monkeypatch, is_cut):
    for module in (parts, reader):
        monkeypatch.setattr(module, "PARTITION_BYTES", 2**20)
    monkeypatch.setattr(parts, "LARGEST_REMOTE_GROUP_BYTES", 2**20 if is_cut else 2**30)
    table = numbers(250_000, 2)
    size = len(bucket.put("out/a.parquet", table, use_dictionary=False, data_page_size=2**15))
    frame = bucket.read()
    assert frame.npartitions == (4 if is_cut else 1)
    with dask.config.set(scheduler="sync"):
        np.testing.assert_allclose(dp.PreProcess().fit(frame).std_, table.std())
    assert size <= server.fetched < 1.1 * size
    assert len(server.calls) < (150 if is_cut else 10)


def test_opening_a_table_with_a_categorical_fetches_little(bucket, server):
    table = numbers(100_000, 5).assign(g=pd.Categorical(np.resize([*"abc"], 100_000)), t="text")
    size = len(bucket.put("out/a.parquet", table))
    assert bucket.read().g.cat.categories.tolist() == [*"abc"]
    assert server.fetched < size / 50


def test_a_write_takes_few_requests_and_copies_nothing(bucket, server):
    for table, most in [(OLD, 23), (NEW, 26)]:
        bucket.write(table, n_parts=20, overwrite=True)
        assert len(server.calls) <= most
        assert not server.fetched
        assert not any(call.is_copy for call in server.calls)
        assert len(bucket.keys()) == 20
        assert_frame_equal(bucket.read().compute(), table)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        bucket.write(OLD)


@pytest.mark.parametrize("key", ["out", "out/a.csv.gz"])
def test_a_role_that_is_limited_to_a_prefix_writes_and_reads_there(bucket, server, key):
    def fault(call):
        return None if call.subject.startswith("out/") or "delete" in call.query else 403

    server.fault = fault
    for table in (OLD, NEW):
        bucket.write(table, key, overwrite=True)
        assert_frame_equal(bucket.read(key).compute(), table)


def test_a_buckets_root_a_consoles_folder_and_one_object_can_be_written_to(bucket, server):
    bucket.write(OLD, "")
    assert_frame_equal(bucket.read("").compute(), OLD)
    bucket.put("out/", b"")
    bucket.write(NEW)
    assert_frame_equal(bucket.read().compute(), NEW)
    bucket.put("one.parquet", OLD)
    bucket.write(NEW, "one.parquet", overwrite=True)
    assert_frame_equal(bucket.read("one.parquet").compute(), NEW)


@pytest.mark.parametrize("key", ["", "/out", "/a.csv"])
def test_a_write_never_makes_a_bucket(server, key):
    with pytest.raises(FileNotFoundError, match="bucket does not exist"):
        dp.write(OLD, f"s3://misspelt{key}", storage_options=server.options)


@pytest.mark.parametrize("has_old", [False, True])
def test_a_write_that_stops_at_any_request_leaves_no_half_and_the_next_clears_it(server, has_old):
    outcomes = []
    while "finished" not in outcomes:
        server.fault = lambda call: None
        bucket = Bucket(server)
        if has_old:
            bucket.write(OLD, n_parts=2)
        server.fault = lambda call: 503 if len(server.calls) >= len(outcomes) else None
        try:
            bucket.write(NEW, n_parts=2, overwrite=True, allow_parallel=False)
            outcome = "finished"
        except OSError:
            server.fault = lambda call: None
            try:
                table = bucket.read().compute()
                outcome = "old" if table.equals(OLD) else "new" if table.equals(NEW) else "mixed"
            except (ValueError, FileNotFoundError):
                outcome = "refused"
            bucket.write(NEW, n_parts=1, overwrite=has_old or outcome == "new")
            assert len(bucket.keys()) == 1
        outcomes.append(outcome)
    expected = ["old"] * 5 + ["refused"] * 2 if has_old else ["refused"] * 4
    assert outcomes == [*expected, "new", "finished"]


def test_a_write_gives_way_to_one_that_ends_before_it(bucket):
    url, options = f"s3://{bucket.name}/out", bucket.server.options

    def overtaken(part):
        dp.write(OLD, url, storage_options=options)
        return part

    frame = dd.from_pandas(NEW, 1).map_partitions(overtaken, meta=NEW[:0])
    with pytest.raises(FileExistsError, match="Another output"):
        dp.write(frame, url, storage_options=options)
    assert_frame_equal(bucket.read().compute(), OLD)


@pytest.mark.parametrize(("status", "error"), [(503, OSError), (403, PermissionError)])
def test_an_outage_or_a_denial_is_called_what_it_is(bucket, server, status, error):
    bucket.put("out/a/1.parquet", OLD), bucket.put("out/b/1.parquet", OLD)
    frame = bucket.read()
    server.fault = lambda call: status
    for use in (frame.compute, bucket.read, lambda: bucket.read("out/a/1.parquet")):
        with pytest.raises(error, match=r"Service ?Unavailable|AccessDenied|Forbidden"):
            use()
    server.fault = lambda call: status if call.subject.startswith("out/b") else None
    with pytest.raises(error):
        bucket.read("out/*/*.parquet")


@pytest.mark.parametrize(("status", "error"), [(503, OSError), (403, PermissionError)])
@pytest.mark.parametrize("key", ["a.csv", "a.csv.zip", "a.parquet"])
def test_an_object_that_is_listed_but_not_served_is_not_called_damaged(
    bucket, server, key, status, error
):
    bucket.put(key, b"x" * 100)
    server.fault = lambda call: status if call.method == "GET" and "/" in call.path else None
    with pytest.raises(error, match=r"Service ?Unavailable|AccessDenied"):
        bucket.read(key)


def test_a_model_is_loaded_past_a_stale_listing_and_an_outage_is_not_damage(
    bucket, server, tmp_path
):
    url = f"s3://{bucket.name}/m.prep"
    bucket.put("other", b"")
    s3fs.S3FileSystem(**server.options).ls(bucket.name)
    dp.PreProcess("center").fit(OLD).save(tmp_path / "m.prep")
    bucket.put("m.prep", (tmp_path / "m.prep").read_bytes())
    assert dp.load(url, storage_options=server.options).mean_.tolist() == [OLD.x.mean()]
    for failing in ({"GET"}, {"GET", "HEAD"}):
        server.fault = lambda call, failing=failing: 503 if call.method in failing else None
        with pytest.raises(OSError, match=r"Service ?Unavailable"):
            dp.load(url, storage_options=server.options)


def test_old_parts_that_cannot_be_deleted_are_an_error_and_never_read_with_the_new(bucket, server):
    bucket.write(OLD)
    server.fault = lambda call: 403 if "delete" in call.query else None
    with pytest.raises(PermissionError, match="delete"):
        bucket.write(NEW, overwrite=True)
    with pytest.raises(ValueError, match="two outputs"):
        bucket.read()


def test_an_object_replaced_by_one_of_the_same_size_is_refused(bucket):
    options = {"compression": None, "write_statistics": False}
    size = len(bucket.put("out/a.parquet", OLD, **options))
    frame = bucket.read()
    assert len(bucket.put("out/a.parquet", NEW, **options)) == size
    with pytest.raises(ValueError, match="has changed since it was opened"):
        frame.compute()
    assert_frame_equal(bucket.read().compute(), NEW)


def test_a_delta_table_and_files_without_a_suffix_are_recognised(bucket):
    bucket.put("out/y=1/a", OLD), bucket.put("out/y=2/b.parquet", OLD)
    assert len(bucket.read()) == 2 * len(bucket.read("out/y=1"))
    bucket.put("out/_delta_log/0.json", b"{}")
    for key in ("out", "", "out/y=1", "out/*/*.parquet"):
        with pytest.raises(ValueError, match="Delta table"):
            bucket.read(key)


def set_variable(name, value):
    os.environ[name] = value


@pytest.mark.parametrize("key", ["out", "out.csv"])
def test_workers_write_and_read_with_fresh_listings(bucket, client, key):
    client.run(set_variable, "AWS_EC2_METADATA_DISABLED", "true")
    for table in (OLD, NEW):
        bucket.write(table, key, overwrite=True)
        assert dp.PreProcess("center").fit(bucket.read(key)).mean_.tolist() == [table.x.mean()]
        client.run(list_everything, bucket.name, bucket.server.options)
    assert len(bucket.keys()) == (4 if key == "out" else 1)


def list_everything(name, options):
    s3fs.S3FileSystem(**options).find(name)


def signed(bucket, key):
    bucket.store.chmod(f"{bucket.name}/{key}", "public-read")
    return f"{bucket.server.url}/{bucket.name}/{key}?token=hush%2F1"


@pytest.mark.parametrize("key", ["a.csv.gz", "a.parquet"])
@pytest.mark.parametrize("n_answered", range(3))
def test_a_signed_url_is_not_printed_when_the_server_fails(bucket, server, key, n_answered):
    content = OLD if "parquet" in key else gzip.compress(OLD.to_csv(index=False).encode())
    bucket.put(key, content)
    url = signed(bucket, key).replace("://", "://ann:hush@")
    server.calls.clear()
    server.fault = lambda call: 503 if len(server.calls) >= n_answered else None
    with pytest.raises(OSError, match="503") as caught:
        dp.read(url).compute()
    assert "hush" not in "".join(traceback.format_exception(caught.value))


def test_a_signed_url_is_read(bucket):
    bucket.put("a.csv.gz", gzip.compress(OLD.to_csv(index=False).encode()))
    bucket.put("a.parquet", OLD)
    for key in ("a.csv.gz", "a.parquet"):
        assert_frame_equal(dp.read(signed(bucket, key)).compute(), OLD)


def test_other_errors_keep_secrets_too(bucket, server):
    bucket.put("a.parquet", b"junk"), bucket.put("a.csv", b"a,b\n1,2,3\n")
    urls = [signed(bucket, "a.parquet"), signed(bucket, "a.csv")]
    urls += [urls[0].replace("a.parquet", "absent.parquet"), f"s3://key:hush/1@{bucket.name}/a"]
    for url in urls:
        with pytest.raises((ValueError, FileNotFoundError)) as caught:
            dp.read(url, storage_options=server.options if url.startswith("s3") else None)
        assert "hush" not in "".join(traceback.format_exception(caught.value))
