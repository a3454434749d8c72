is_flag <- function(x) {
  is.logical(x) && length(x) == 1 && !is.na(x)
}

check_flag <- function(x, name) {
  if (!is_flag(x)) stop_must_be(name, "TRUE or FALSE", x)
}

is_one_number <- function(x) {
  is.atomic(x) && is.numeric(x) && length(x) == 1 && !is.na(x)
}

is_one_string <- function(x) {
  is.character(x) && length(x) == 1 && !is.na(x)
}

check_count <- function(x, name, least, most = .Machine$integer.max) {
  if (!is_one_number(x) || x != round(x) || x < least || x > most) {
    range <- paste("a whole number from", whole_number(least), "to", whole_number(most))
    stop_must_be(name, range, x)
  }
}

check_fraction <- function(x, name) {
  if (!is_one_number(x) || x <= 0 || x >= 1) stop_must_be(name, "a number between 0 and 1", x)
}

check_device <- function(device) {
  if (!is.null(device) && !is_one_string(device)) {
    stop_must_be("device", "one id from `gpu_devices()`, such as \"cpu\"", device)
  }
}

# For the functions that can share a call between devices.
check_devices <- function(device) {
  if (!is.null(device) && (!is.character(device) || length(device) == 0 || anyNA(device))) {
    stop_must_be("device", "ids from `gpu_devices()`, such as \"cpu\"", device)
  }
}

# As match.arg(): the whole vector of choices means the first, and a prefix is enough.
check_choice <- function(x, name, choices) {
  if (identical(x, choices)) {
    return(choices[[1]])
  }
  found <- if (is_one_string(x)) pmatch(x, choices) else NA
  if (is.na(found)) stop_must_be(name, paste("one of", toString(dQuote(choices, FALSE))), x)
  choices[[found]]
}

check_no_dots <- function(...) {
  if (...length() > 0) {
    names <- setdiff(...names(), c("", NA))
    if (length(names) == 0) stop_input("There are too many arguments without a name.")
    stop_input("There is no argument ", name_list(names), ".")
  }
}

# Without a `seed`, the generator goes on as it is.
with_seed <- function(seed, code) {
  if (!is.null(seed)) {
    before <- globalenv()$.Random.seed
    as_input_error(set.seed(seed), "`seed`")
    on.exit(restore_seed(before))
  }
  code
}
