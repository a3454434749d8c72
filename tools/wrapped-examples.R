# Runs the examples of base and stats twice, a statement at a time: as they are, and with every
# plain numeric variable as a device array. Fails on a difference that is not listed in the file
# beside it. usage: Rscript tools/wrapped-examples.R [TOPIC ...]
suppressPackageStartupMessages(library(gpubase))
invisible(gpu_device("cpu"))
pdf(NULL)

# These examples are about the session, the clock or the system, and not about numbers.
unsuitable <- paste0(
  "^(sys|Sys|gc|ns-|trace|task|debug|browser|Mem|mem|conn|sock|file|sink|proc|system|library|",
  "detach|autoload|options|locales|reg.fin|setTime|quit|Startup|source|bindenv|conditions|",
  "attach|warning|",
  "userhooks|dyn|getDLL|getNative|getLoaded|showConn|curl|list.files|temp|timezones|date|Random|",
  "delayed|lengths|simulate|match.fun)"
)

is_plain_numbers <- function(x) {
  (is.numeric(x) || is.logical(x)) && !is.object(x) && !isS4(x)
}

# Without what only records how a value was made.
comparable <- function(x, depth = 0) {
  x <- gpubase:::to_host(x)
  if (is.function(x) || is.environment(x) || is.language(x) || typeof(x) == "S4" || depth > 6) {
    return(NULL)
  }
  all <- lapply(attributes(x), comparable, depth + 1)
  values <- if (is.list(x)) {
    lapply(unclass(x), comparable, depth + 1)
  } else {
    asS4(unclass(x), FALSE, FALSE)
  }
  attributes(values) <- NULL
  list(values, all[sort(as.character(names(all)))])
}

outcome_of <- function(statement, variables) {
  set.seed(1)
  setTimeLimit(elapsed = 20, transient = TRUE)
  on.exit(setTimeLimit())
  tryCatch(
    {
      capture.output(value <- suppressMessages(suppressWarnings(eval(statement, variables))))
      list(value = comparable(value))
    },
    error = function(error) list(error = conditionMessage(error))
  )
}

# Each statement starts from the plain run's variables, so one difference does not cause others.
differences_in <- function(page, topic) {
  file <- tempfile()
  tools::Rd2ex(page, file, commentDonttest = TRUE)
  plain <- new.env(parent = globalenv())
  differences <- character()
  for (statement in if (file.exists(file)) parse(file)) {
    wrapped <- list2env(as.list(plain, all.names = TRUE), parent = globalenv())
    inputs <- mget(all.vars(statement), plain, inherits = TRUE, ifnotfound = list(NULL))
    inputs <- Filter(is_plain_numbers, inputs[!names(inputs) %in% c("pi", "T", "F")])
    list2env(lapply(inputs, gpu_array), wrapped)
    actual <- if (length(inputs) > 0) outcome_of(statement, wrapped)
    expected <- outcome_of(statement, plain)
    # identical() tells an array from a plain vector.
    if (is.null(actual) || !is.null(expected$error) || "identical" %in% all.names(statement)) next
    verdict <- actual$error %||% all.equal(expected, actual, tolerance = 1e-7)
    key <- paste0(topic, ": ", trimws(strtrim(gsub("\\s+", " ", deparse1(statement)), 70)))
    differences[[key]] <- if (isTRUE(verdict)) "" else verdict[[1]]
  }
  differences
}

`%||%` <- gpubase:::`%||%`
pages <- c(tools::Rd_db("base"), tools::Rd_db("stats"))
names(pages) <- sub("[.]Rd$", "", basename(names(pages)))
topics <- commandArgs(TRUE)
if (length(topics) == 0) topics <- grep(unsuitable, names(pages), invert = TRUE, value = TRUE)
known <- grep("^(#|$)", readLines("tools/wrapped-examples.txt"), invert = TRUE, value = TRUE)
setwd(tempdir())
by_topic <- parallel::mclapply(
  topics, function(topic) differences_in(pages[[topic]], topic),
  mc.preschedule = FALSE, mc.cores = parallel::detectCores()
)
has_failed <- !vapply(by_topic, function(x) is.character(x) && !is.object(x), NA)
verdicts <- c(
  unlist(by_topic[!has_failed]), sapply(topics[has_failed], function(x) "did not finish")
)
new <- verdicts[verdicts != "" & !names(verdicts) %in% known]
writeLines(sprintf("%s\n    %s", names(new), strtrim(new, 150)))
cat(
  length(verdicts), "statements with arrays;", sum(verdicts != ""), "differ,", length(new),
  "newly.\n"
)
quit(status = as.integer(length(new) > 0))
