import { Archive as ArchiveIcon, ChevronLeft, ChevronRight, Search, SearchX } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Archive, RecordPage, RequestRecord } from "../api/types";
import { dateTime, plural } from "../lib/format";
import { navigate, queryString, useParameters } from "../lib/router";
import { useGet } from "../lib/use_query";
import { Button } from "../ui/button";
import { Card } from "../ui/card";
import { Field, Form, Select, TextInput } from "../ui/form";
import { Empty, Loaded } from "../ui/states";
import { RequestList, RequestPanes } from "./list";

const fields = [
  ["since", "Since", "1h"],
  ["until", "Until", "2026-01-31"],
  ["status", "Status", "404,5xx"],
  ["method", "Method", "POST"],
  ["path", "Path", "/orders/*"],
  ["id", "Request ID", "Any part"],
  ["where", "Where", 'this.request.body.contains("4211")'],
] as const;

type Filters = Partial<Record<string, string>>;

const filtersIn = (parameters: Filters): Filters =>
  Object.fromEntries(fields.map(([name]) => [name, parameters[name]?.trim()]));

export function ArchiveSearch() {
  const listed = useGet<{ archives: Archive[] }>("archives");
  const parameters = useParameters();
  const filters = filtersIn(parameters);
  // Searching again with the same filters finds the records that are new.
  const [searches, setSearches] = useState(0);

  return (
    <Loaded query={listed}>
      {({ archives }) => {
        const archive = archives.find(({ id }) => id === parameters.archive) ?? archives[0];
        if (!archive) return <NoArchive />;
        return (
          <>
            <SearchForm
              archives={archives}
              archive={archive}
              filters={filters}
              onSearch={(typed) => {
                navigate(filtersIn(typed));
                setSearches(searches + 1);
              }}
            />
            <Results
              key={`${archive.id} ${queryString(filters)} ${searches}`}
              archive={archive}
              filters={filters}
            />
          </>
        );
      }}
    </Loaded>
  );
}

function NoArchive() {
  return (
    <div class="card">
      <Empty icon={ArchiveIcon} title="This eddy archives nothing">
        <p>
          To keep requests and search them here, give a route an <code>archive</code>, or add a{" "}
          <code>tap</code> output, that writes to a <code>file_archive</code> or to Kafka.
        </p>
      </Empty>
    </div>
  );
}

function SearchForm(props: {
  archives: Archive[];
  archive: Archive;
  filters: Filters;
  onSearch: (filters: Filters) => void;
}) {
  // What is typed counts only until the address changes, as it does with the Back button.
  const applied = queryString(props.filters);
  const [edit, setEdit] = useState({ of: applied, typed: props.filters });
  const typed = edit.of === applied ? edit.typed : props.filters;
  return (
    <Form class="search-form" onSubmit={() => props.onSearch(typed)}>
      {props.archives.length > 1 && (
        <Field label="Archive">
          <Select
            value={props.archive.id}
            options={props.archives.map(({ id, name }) => [id, name])}
            onChange={(archive) => navigate({ archive })}
          />
        </Field>
      )}
      {fields.map(([name, label, example]) => (
        <Field key={name} label={label}>
          <TextInput
            placeholder={example}
            value={typed[name] ?? ""}
            onInput={(text) => setEdit({ of: applied, typed: { ...typed, [name]: text } })}
          />
        </Field>
      ))}
      <Button type="submit" variant="primary" icon={Search}>
        Search
      </Button>
    </Form>
  );
}

function Results({ archive, filters }: { archive: Archive; filters: Filters }) {
  const [cursors, setCursors] = useState<string[]>([]);
  const [selected, setSelected] = useState<RequestRecord>();
  const page = useGet<RecordPage>("archives/records", {
    ...filters,
    archive: archive.id,
    cursor: cursors.at(-1),
  });
  const { next, searched_to, skipped } = page.data ?? {};

  return (
    <RequestPanes
      selected={selected}
      pipeline={archive.pipeline}
      onClose={() => setSelected(undefined)}
    >
      <Card title="Archived requests" detail={<span class="muted clip">{archive.name}</span>}>
        <Loaded query={page}>
          {({ records }) =>
            records.length > 0 ? (
              <RequestList withDate records={records} selected={selected} onSelect={setSelected} />
            ) : (
              <Empty icon={SearchX} title={next ? "Nothing found so far" : "No request matches"}>
                <p>{next ? "Choose Older to search on." : "Try fewer filters or a longer time."}</p>
              </Empty>
            )
          }
        </Loaded>
        {page.data && (
          <footer class="bar">
            <span class="muted clip">
              {searched_to ? `Searched back to ${dateTime(searched_to)}` : "Searched to the end"}
              {!!skipped && ` · skipped ${plural(skipped, "record")}`}
            </span>
            <span class="row end">
              <Button
                icon={ChevronLeft}
                disabled={cursors.length === 0}
                onClick={() => setCursors(cursors.slice(0, -1))}
              >
                Newer
              </Button>
              <Button disabled={!next} onClick={() => next && setCursors([...cursors, next])}>
                Older
                <ChevronRight />
              </Button>
            </span>
          </footer>
        )}
      </Card>
    </RequestPanes>
  );
}
