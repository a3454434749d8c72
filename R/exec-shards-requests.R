# Requests to a cluster's workers; R/exec-shards-worker.R serves them.

requests <- list2env(list(count = 0, abandoned = list()), parent = emptyenv())

next_tag <- function() {
  requests$count <- requests$count + 1
}

# A finalizer may run in the middle of a request, so the news waits for the next one to each node.
abandon_shards <- function(store) {
  notes <- lapply(store$nodes, function(node) list(node = node, id = store$id))
  requests$abandoned <- c(utils::tail(requests$abandoned, 1e4), notes)
}

take_abandoned <- function(node) {
  notes <- requests$abandoned
  is_due <- vapply(notes, function(note) identical(note$node, node), NA)
  requests$abandoned <- notes[!is_due]
  vapply(notes[is_due], `[[`, "", "id")
}

# Calls the function named `task` on all the shards' workers at once, with `...` and then with the
# worker's own element of `each`. Returns their values.
ask_workers <- function(shards, task, ..., each = NULL) {
  store <- store_of(shards)
  check_open(store)
  replies <- exchange(store, task, list(...), each)
  is_lost <- vapply(replies, is.null, NA)
  if (any(is_lost)) {
    store$problem <- list(kind = "device", message = paste0(
      "A worker has died or been stopped, and with it ", describe_parts(store, which(is_lost)),
      ". Nothing was computed from the rest. Start a new cluster, and call `gpu_shards()` again."
    ))
    stop_gpubase(store$problem$kind, store$problem$message)
  }
  for (i in seq_along(replies)) {
    error <- replies[[i]]$error
    if (!is.null(error)) {
      stop_gpubase(error$kind, "On the worker with ", describe_parts(store, i), ": ", error$message)
    }
  }
  for (text in unique(unlist(lapply(replies, `[[`, "warnings")))) warn_gpubase("input", text)
  lapply(replies, `[[`, "value")
}

check_open <- function(store) {
  if (!identical(store$process, Sys.getpid())) {
    stop_input("Shards work only in the R process that made them. Call `gpu_shards()` again.")
  }
  if (!is.null(store$problem)) stop_gpubase(store$problem$kind, store$problem$message)
}

describe_parts <- function(store, workers) {
  labels <- store$labels[store$worker %in% workers]
  paste(ngettext(length(labels), "the part", "the parts"), name_list(labels, 50))
}

# A reply from each worker, or NULL. clusterCall() would stop at a dead worker without saying which,
# and leave the others' replies to be taken for those of the next call. So this uses the two
# functions beneath it, which every kind of cluster supports.
exchange <- function(store, task, arguments, each = NULL) {
  parallel <- environment(parallel::clusterCall)
  tag <- next_tag()
  is_sent <- vapply(seq_along(store$nodes), function(i) {
    node <- store$nodes[[i]]
    request <- list(
      tag = tag, id = store$id, task = task, arguments = c(arguments, each[[i]]),
      abandoned = take_abandoned(node)
    )
    call <- bquote(asNamespace("gpubase")$serve_request(.(request)))
    is_connected(node) && !is.null(or_null(list(parallel$sendCall(node, "eval", list(call)))))
  }, NA)
  lapply(seq_along(store$nodes), function(i) {
    if (is_sent[[i]]) or_null(receive(function() parallel$recvResult(store$nodes[[i]]), tag))
  })
}

# R gives a closed connection's number to the next one, which may be a file.
is_connected <- function(node) {
  connection <- node[["con"]]
  !inherits(connection, "connection") ||
    identical(attr(connection, "conn_id"), or_null(attr(getConnection(connection), "conn_id")))
}

receive <- function(read, tag) {
  # An interrupt leaves replies unread.
  for (turn in 1:100) {
    reply <- read()
    if (inherits(reply, c("try-error", "miraiError")) && is.character(reply)) {
      message <- paste0(trimws(reply), ". Is gpubase installed there?")
      return(list(error = list(kind = "device", message = message)))
    }
    if (is.list(reply) && identical(reply[["tag"]], tag)) {
      return(reply)
    }
  }
}

# The core takes shards as the function that gets their workers' summaries.
as_sample <- function(x, name, device) {
  if (missing(x) || isS4(x) || !is_shards(x)) {
    check_numbers(x, name)
    return(x)
  }
  function(question) ask_workers(x, "summarise_parts", reference_to(x), question, device)
}
