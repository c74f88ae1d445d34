"""What `eddy archive` reads: files, several sources at once, a growing archive, and Kafka."""

import gzip
import json
import os
import subprocess
import time

import pytest
import zstandard

from harness import BINARY, eventually, free_port, peak_memory
from recordings import (
    ORDERS,
    archive,
    as_lines,
    moment,
    numbers,
    record,
    recording_proxy,
    save,
    search,
    segments,
    store,
)


def following(eddy, source, *flags):
    """Returns the process, and a function that gives the numbers of what it has printed."""
    command = [str(BINARY), "archive", "search", source, "--json", "--follow", *flags]
    process = eddy.spawn(command, free_port())
    return process, lambda: numbers(map(json.loads, process.stdout.split("\n")[:-1]))


class TestFiles:
    @pytest.mark.parametrize(
        ("name", "pack"),
        [
            ("a.jsonl", lambda text: b"\xef\xbb\xbf\r\n" + text.replace(b"\n", b"\r\n\r\n")),
            ("a.jsonl", lambda text: text.rstrip()),
            ("a.jsonl.gz", lambda text: gzip.compress(text[:99]) + gzip.compress(text[99:])),
            ("a.jsonl.zst", zstandard.compress),
        ],
    )
    def test_as_people_save_them(self, eddy, name, pack):
        many = [record(n, request={"body": "x" * 700}) for n in range(1500)]
        (eddy.folder / name).write_bytes(pack(as_lines(many).encode()))
        done = eddy.command("archive", "export", name)
        assert ([json.loads(line) for line in done.stdout.splitlines()], done.stderr) == (many, "")

    def test_a_time_range_misses_nothing_in_a_file_that_is_not_sorted(self, eddy):
        name = save(eddy, map(record, [5, *range(9000, 9500), 6, *range(9500, 10_000)]))
        assert numbers(search(eddy, name, "--since", moment(5), "--until", moment(7))) == [5, 6]

    def test_an_empty_compressed_file_has_no_records(self, eddy):
        (eddy.folder / "a.gz").touch()
        assert eddy.command("archive", "export", "a.gz").stderr == "No record matches.\n"

    def test_a_line_that_is_too_long_is_passed_over(self, eddy):
        text = b"x" * (200 << 20) + b"\nforeign\n" + as_lines([record(1)]).encode()
        (eddy.folder / "a.zst").write_bytes(zstandard.compress(text))
        done = eddy.command("archive", "export", "a.zst")
        assert json.loads(done.stdout) == record(1)
        assert "a.zst:1: the line is longer than 128 MiB\n  a.zst:2: invalid JSON" in done.stderr

    def test_standard_input(self):
        command = [BINARY, "archive", "export", "-"]
        printed = subprocess.check_output(command, input=as_lines(ORDERS), text=True, timeout=20)
        assert [json.loads(line) for line in printed.splitlines()] == ORDERS

    @pytest.mark.parametrize("name", ["copy.jsonl.zst", "copy", "-"])
    def test_the_content_tells_the_format_and_damage_costs_only_its_block(self, eddy, name):
        for number in (1, 2):
            store(eddy, [record(number, request={"body": os.urandom(9000).hex()})])
        first, second = (one.read_bytes() for one in segments(eddy))
        text = as_lines([record(3)]).encode()
        for content, expected, damaged in [
            (gzip.compress(text), [3], 0),
            (first + second, [1, 2], 0),
            (first + zstandard.compress(text), [1, 3], 0),
            (zstandard.compress(text) + first, [3, 1], 0),
            (b"\0" * 8 + first[8:] + second, [2], 1),
            (first[500:] + second, [2], 1),
            (first[:500] + b"damage" + first[506:] + second, [2], 1),
        ]:
            (eddy.folder / name).write_bytes(content)
            command = [BINARY, "archive", "export", name]
            done = subprocess.run(
                command, input=content, cwd=eddy.folder, capture_output=True, timeout=20, check=True
            )
            assert numbers(map(json.loads, done.stdout.splitlines())) == expected
            assert done.stderr.split(b"\n")[0] == b"Unreadable, and left out: 1" * damaged

    def test_bad_lines_are_counted_and_stop_nothing(self, eddy):
        lines = [as_lines(ORDERS[:1]), '{"id": "cut\n', '{"level": "info"}\n', "\xff\n"]
        lines += [as_lines([record(7, version=3), ORDERS[1]])]
        (eddy.folder / "a.jsonl").write_bytes("".join(lines).encode("latin-1"))
        done = eddy.command("archive", "export", "a.jsonl")
        assert numbers(map(json.loads, done.stdout.splitlines())) == [0, 1]
        assert done.returncode == 0
        assert done.stderr.startswith("Unreadable, and left out: 4\n  a.jsonl:2: invalid JSON")
        assert "a.jsonl:3: it is not a record" in done.stderr

    def test_a_compressed_file_that_is_cut_short_says_so(self, eddy):
        packed = gzip.compress(as_lines(map(record, range(3000))).encode())
        (eddy.folder / "a.gz").write_bytes(packed[: len(packed) // 2])
        done = eddy.command("archive", "export", "a.gz")
        assert 1000 < len(done.stdout.splitlines()) < 2000
        assert "left out: 1\n  a.gz: the compressed data is damaged or cut short" in done.stderr

    @pytest.mark.parametrize(
        ("source", "problem"),
        [
            ("missing", "cannot read missing: No such file"),
            ("pipeline.yaml", "no record could be read"),
            (".", "has no segments of a file_archive"),
            ("kafka://broker/topic", "kafka://HOST:PORT/TOPIC"),
        ],
    )
    def test_what_is_no_archive_is_an_error(self, eddy, source, problem):
        eddy.write("input: {stdin: {}}")
        done = eddy.command("archive", "search", source)
        assert done.returncode == 1
        assert problem in done.stderr

    def test_repeats_count_once_but_the_parts_of_a_request_do_not(self, eddy):
        parts = [record(1, request={"body": part}) for part in "ab"]
        done = eddy.command("archive", "export", save(eddy, [*parts, record(2), *parts]))
        assert numbers(map(json.loads, done.stdout.splitlines())) == [1, 1, 2]
        assert done.stderr == "Repeats, counted once: 2\n"

    @pytest.mark.measures_memory
    def test_memory_does_not_grow_with_the_source(self, eddy):
        reader = eddy.spawn([str(BINARY), "archive", "search", "-", "--status", "5xx"], free_port())
        megabyte = as_lines(record(n, request={"body": "x" * 700}) for n in range(1000))
        peaks = []
        for _ in range(2):
            for _ in range(20):
                reader.feed(megabyte)
            peaks.append(peak_memory(reader.process.pid))
        reader.end_input()
        assert reader.wait() == 0
        assert peaks[1] - peaks[0] < 8 << 20


class TestSeveralSources:
    def test_segments_are_merged_by_time_and_files_come_next(self, eddy):
        for number in (3, 1):
            store(eddy, [record(number)])
        other = store(eddy, [record(2), record(3)], "other")
        sources = [save(eddy, [record(0), record(1)]), *segments(eddy), "--limit", "9", other]
        done = eddy.command("archive", "export", *sources)
        assert numbers(map(json.loads, done.stdout.splitlines())) == [1, 2, 3, 0]
        assert done.stderr == "Repeats, counted once: 2\n"

    def test_there_may_be_more_files_than_descriptors(self, eddy):
        names = [save(eddy, [record(n)], f"{n}.jsonl") for n in range(100)]
        command = ["prlimit", "--nofile=50", BINARY, "archive", "export", *names]
        printed = subprocess.check_output(command, cwd=eddy.folder, timeout=20)
        assert numbers(map(json.loads, printed.splitlines())) == list(range(100))

    def test_a_missing_one_is_named_before_anything_is_printed(self, eddy):
        done = eddy.command("archive", "search", save(eddy, ORDERS), "typo")
        assert (done.returncode, done.stdout) == (1, "")
        assert "cannot read typo: No such file" in done.stderr

    def test_the_last_word_of_show_is_the_id(self, eddy):
        names = [save(eddy, [record(n)], f"{n}.jsonl") for n in (1, 2)]
        assert json.loads(archive(eddy, "show", *names, "002", "--json")) == record(2)
        assert "and then an ID" in eddy.command("archive", "show", names[0]).stderr


class TestFollowing:
    @staticmethod
    def add_until_printed(add, printed):
        """Nothing shows when a command has found the end, so this adds records until one shows."""
        for number in range(100, 200):
            add(record(number))
            time.sleep(0.2)
            if printed():
                return number
        raise AssertionError("no record was printed")

    def test_a_folder_from_now_on_and_across_segments(self, eddy):
        store(eddy, [record(1)])
        process, printed = following(eddy, "traffic")
        self.add_until_printed(lambda one: store(eddy, [one]), printed)
        store(eddy, [record(2)])
        eventually(lambda: 2 in printed(), "a record of an old request")
        process.terminate()
        process.wait()
        assert 1 not in printed()

    def test_a_file_from_now_on_and_across_rotations(self, eddy):
        file = eddy.folder / save(eddy, [record(1)])
        process, printed = following(eddy, file.name)

        def append(one):
            with file.open("a") as opened:
                opened.write(as_lines([one]))

        self.add_until_printed(append, printed)
        file.write_text(as_lines([record(2)]))
        eventually(lambda: 2 in printed(), "a record after a truncation")
        file.rename(file.with_suffix(".1"))
        append(record(3))
        eventually(lambda: 3 in printed(), "a record in a new file")
        process.terminate()
        process.wait()
        assert (1 in printed(), process.log) == (False, "")

    def test_standard_input_ends_it(self, eddy):
        process, printed = following(eddy, "-")
        process.feed(as_lines([record(1)]))
        eventually(printed, "the first record")
        process.feed("foreign\n" + json.dumps(record(2)))
        process.end_input()
        assert (process.wait(), printed(), process.log.count("Unreadable")) == (0, [1, 2], 1)

    def test_standard_input_that_is_a_file_is_read_from_its_start(self, eddy):
        with (eddy.folder / save(eddy, ORDERS)).open() as file:
            command = [BINARY, "archive", "search", "-", "--follow", "--json"]
            printed = subprocess.check_output(command, stdin=file, timeout=20)
        assert [json.loads(line) for line in printed.splitlines()] == ORDERS

    def test_a_finished_segment_ends_it(self, eddy):
        store(eddy, [record(1)])
        assert numbers(search(eddy, *segments(eddy), "--follow", "--since", moment(0))) == [1]

    def test_a_quiet_source_holds_up_no_other(self, eddy):
        sources = ["-", store(eddy, [record(1)]), save(eddy, [record(2)])]
        process, printed = following(eddy, *sources, "--since", moment(0), "--limit", "4")
        eventually(lambda: len(printed()) == 2, "the records that are there")
        store(eddy, [record(3)])
        eventually(lambda: 3 in printed(), "a new segment")
        process.feed(as_lines([record(4)]))
        assert (process.wait(), sorted(printed())) == (0, [1, 2, 3, 4])

    def test_a_compressed_file_that_grows(self, eddy):
        packed = zstandard.compress(as_lines([record(2)]).encode())
        file = eddy.folder / "a.zst"
        file.write_bytes(zstandard.compress(as_lines([record(1)]).encode()) + packed[:20])
        process, printed = following(eddy, file.name, "--limit", "2")
        eventually(printed, "the first record")
        with file.open("ab") as opened:
            opened.write(packed[20:])
        assert (process.wait(), printed(), process.log) == (0, [1, 2], "")

    def test_a_segment_that_grows(self, eddy, upstream):
        proxy = recording_proxy(eddy, upstream.url)
        proxy.get("/")
        process, printed = following(eddy, "traffic", "--since", "1h", "--limit", "2")
        eventually(printed, "the first record")
        proxy.get("/")
        assert (process.wait(), len(printed())) == (0, 2)

    def test_a_file_whose_last_line_is_not_finished(self, eddy):
        text = as_lines(ORDERS[:2])
        (eddy.folder / "a.jsonl").write_text(text[:-40])
        process, printed = following(eddy, "a.jsonl", "--since", "2026-01-01", "--limit", "2")
        eventually(printed, "the first record")
        with (eddy.folder / "a.jsonl").open("a") as file:
            file.write(text[-40:])
        assert (process.wait(), printed(), process.log) == (0, [0, 1], "")


class TestKafka:
    START = int(time.time()) - 3600

    @staticmethod
    def url(kafka):
        return f"kafka://{kafka.bootstrap}/{kafka.topic}"

    def time(self, number):
        return time.strftime("%FT%TZ", time.gmtime(self.START + number))

    def produce(self, kafka, number, partition=0, delay=1):
        text = json.dumps(record(number, time=self.time(number)), indent=1)
        kafka.produce(text, partition=partition, at=self.START + number + delay)

    def test_a_proxy_archives_through_a_spool(self, eddy, upstream, kafka):
        proxy = recording_proxy(eddy, upstream.url, archive=self.url(kafka))
        request_id = proxy.post("hello").headers["X-Request-Id"]
        eventually(kafka.count, "the record")
        assert "up:hello" in archive(eddy, "show", self.url(kafka), request_id)
        assert (eddy.folder / "eddy-data").exists()

    def test_partitions_are_merged_by_time(self, eddy, kafka):
        for number in range(9):
            self.produce(kafka, number * 10, partition=number % 3)
        kafka.produce("foreign", partition=1)
        done = eddy.command("archive", "export", self.url(kafka))
        assert numbers(map(json.loads, done.stdout.splitlines())) == list(range(0, 90, 10))
        assert done.stderr.startswith("Unreadable, and left out: 1\n")

    @pytest.mark.parametrize(("flags", "found"), [([], [0, 2]), (["--max-delay", "1h"], [0])])
    def test_until_finds_a_record_however_late_it_came(self, eddy, kafka, flags, found):
        for number, seconds, delay in ((0, -9000, 1), (1, 0, 1), (2, -8999, 9001)):
            text = json.dumps(record(number, time=self.time(seconds)))
            kafka.produce(text, partition=0, at=self.START + seconds + delay)
        assert numbers(search(eddy, self.url(kafka), "--until", self.time(-8000), *flags)) == found

    def test_an_empty_topic_has_no_records(self, eddy, kafka):
        assert search(eddy, self.url(kafka)) == []

    def test_following(self, eddy, kafka):
        self.produce(kafka, 1)
        process, printed = following(eddy, self.url(kafka), "--since", "1970-01-01", "--limit", "2")
        eventually(printed, "the first record")
        self.produce(kafka, 2, partition=1)
        assert (process.wait(), printed()) == (0, [1, 2])

    def test_a_cluster_that_is_down_is_an_error(self, eddy):
        done = eddy.command("archive", "stats", f"kafka://127.0.0.1:{free_port()}/exchanges")
        assert done.returncode == 1
        assert "cannot read the topic exchanges" in done.stderr
        assert "Connection refused" in done.stderr

    @pytest.mark.parametrize("kafka", ["real"], indirect=True)
    @pytest.mark.skipif(not os.environ.get("EDDY_REAL_KAFKA"), reason="needs scripts/test --kafka")
    def test_a_time_range_seeks(self, eddy, kafka):
        kafka.produce("too early to be read", at=self.START - 60)
        for number in (0, 100, 200, 300):
            self.produce(kafka, number, delay=1000 if number else 1)
        kafka.produce("too late to be read")
        span = ["--since", self.time(-1), "--until", self.time(201), "--max-delay", "30s"]
        done = eddy.command("archive", "export", self.url(kafka), *span)
        assert (numbers(map(json.loads, done.stdout.splitlines())), done.stderr) == (
            [0, 100, 200],
            "",
        )
        done = eddy.command("archive", "search", f"kafka://{kafka.bootstrap}/{kafka.topic}-typo")
        assert (done.returncode, "Unknown topic" in done.stderr) == (1, True)
