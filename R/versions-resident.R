# What a function sees while it runs on resident data. Plain R does not check such a run, so the
# function must have no way to tell a device array from a vector, or to keep one. It sees only the
# functions here and the user's own. Any other ends the run.

resident_syntax <- c(
  "{", "(", "<-", "=", "if", "for", "while", "break", "next", "function", "return", "&&", "||", ":",
  "switch"
)

resident_functions <- c(
  "+", "-", "*", "/", "^", "&", "|", "!", "%*%", "[<-", "abs", "all", "any", "as.double", "as.list",
  "as.numeric", "atan", "c", "cbind", "colSums", "cos", "crossprod", "cumsum", "diff", "digamma",
  "dim", "drop", "exp", "expm1", "gamma", "ifelse", "is.finite", "is.na", "length", "lfactorial",
  "lgamma", "list", "log", "log10", "log1p", "log2", "matrix", "max", "mean", "min", "ncol", "NCOL",
  "nrow", "NROW", "numeric", "pmax", "pmin", "rep", "rev", "rowMeans", "rowSums", "seq",
  "seq_along", "seq_len", "sin", "sqrt", "sum", "t", "tan", "tanh", "unname", "[[<-", "$<-",
  "lapply", "Reduce", "sapply",
  paste0("d", names(distributions)), paste0("p", names(distributions))
)

# A loop over single elements would take a trip to the device for each.
most_short_reads <- 100

comparisons <- c("==", "!=", "<", "<=", ">", ">=")

# Gives admit(x, name), which is what the function sees in the place of `x`.
admitter <- function(resident, is_recording) {
  given <- list()
  admit <- function(x, name = NULL) {
    if (is.function(x)) {
      return(admit_function(x, name))
    }
    if (is_long_data(x) && !is.object(x)) x <- uploaded(resident, x)
    if (is_gpu_array(x)) given <<- c(given, list(x))
    if (is_admissible(x)) x else doubt_residence()
  }
  admit_function <- function(f, name) {
    if (is_users_function(f)) {
      return(admitted_copy(code_known_as(f, resident$code) %||% doubt_residence(), admit))
    }
    names <- c(resident_syntax, resident_functions, names(guarded))
    name <- standard_name_of(f, c(intersect(name, names), names))
    if (is.null(name)) {
      return(function(...) doubt_residence())
    }
    if (name %in% resident_syntax) f else guarded[[name]] %||% version_for_data(name, is_recording)
  }
  is_given <- function(x) any(vapply(given, cpp_is_unchanged, NA, x))
  guarded <- guarded_versions(admit, is_given, is_recording)
  if (is_recording) watch_code(resident$code)
  admit
}

is_admissible <- function(x) {
  if (is_gpu_array(x)) {
    return(element_type(x) != "float")
  }
  known <- c("data.frame", "tbl_df", "tbl", "factor", "ordered")
  is_recorded(x) || (is.null(x) || is.atomic(x) || is.list(x)) && all(oldClass(x) %in% known)
}

watch_code <- function(code) {
  for (part in code) {
    seen <- c(part$values, Filter(is_users_function, part$functions))
    for (k in seq_along(seen)) following$watch(names(seen)[[k]], environment(part$f), seen[[k]])
  }
}

# Nothing is looked at, or sent to the device, before it is used.
admitted_copy <- function(code, admit) {
  layer <- function(parent, variables) {
    home <- new.env(parent = parent)
    bind <- function(name, x) delayedAssign(name, admit(x, name), assign.env = home)
    Map(bind, names(variables), variables)
    home
  }
  home <- layer(layer(globalenv(), code$functions), code$values)
  as.function(c(formals(code$f), list(body(code$f))), home)
}

# It takes device arrays, and recorded vectors too if it `is_recording`.
version_for_data <- function(name, is_recording) {
  has_version <- name %in% version_names
  for_arrays <- if (has_version) device_version(name) else own_function(name)
  if (!is_recording || !name %in% recorded_names()) {
    return(for_arrays)
  }
  for_records <- recorded_version(name)
  if (!has_version || name %in% followed_functions) {
    return(for_records)
  }
  function(...) if (cpp_has_recorded(list(...))) for_records(...) else for_arrays(...)
}

# The functions that take data out of lists, that would copy them to the host, or whose results
# could jump with the last bit of a number that the device has computed.
guarded_versions <- function(admit, is_given, is_recording) {
  is_rounded <- function(x) is_gpu_array(x) && is.double(x) && !is_given(x)
  comparison <- function(name) {
    function(e1, e2) {
      if (!is_recording && (is_rounded(e1) || is_rounded(e2))) check_clear_of_ties(e1, e2)
      version_for_data(name, is_recording)(e1, e2)
    }
  }
  extract <- version_for_data("[", is_recording)
  short_reads <- 0
  counted <- function(part, whole) {
    if (is_gpu_array(whole) && !is_recorded(part) && length(part) < least_resident_length) {
      short_reads <<- short_reads + (length(whole) >= least_resident_length)
      if (short_reads > most_short_reads) doubt_residence()
    }
    part
  }
  c(
    sapply(comparisons, comparison),
    `[` = function(x, ...) {
      index <- if (...length() > 0 && !missing(..1)) ..1
      if (!is_recording && is_rounded(index) && !isTRUE(all(index == trunc(index)))) {
        doubt_residence()
      }
      if (is.list(x)) {
        return(admit(x[...]))
      }
      # A look-up loses the names.
      if (is.character(index) && is_gpu_array(x) && is.null(dim(x))) doubt_residence()
      if (...length() == 1 && is_lookup(x, index)) {
        x <- if (is_recorded(x)) unname(x) else gpu_array(unname(x), device = cpp_array_device(index))
      }
      counted(extract(x, ...), x)
    },
    `[[` = function(x, ...) if (is.list(x)) admit(x[[...]]) else counted(x[[...]], x),
    `$` = function(x, name) admit(do.call(`$`, list(x, as.character(substitute(name))))),
    with = function(data, expr) {
      if (!is.list(data)) doubt_residence()
      code <- substitute(expr)
      used <- unclass(data)[names(data) %in% all.names(code)]
      eval(code, lapply(used, admit), parent.frame())
    },
    `::` = function(pkg, name) {
      name <- as.character(substitute(name))
      admit(getExportedValue(as.character(substitute(pkg)), name), name)
    },
    as.vector = function(x) if (is_gpu_array(x)) bare(x) else as.vector(x),
    as.matrix = function(x) if (is_gpu_array(x) && is.matrix(x)) x else admit(as.matrix(x))
  )
}

# A device's log() or sum may differ from R's in the last bit, which decides a comparison of nearly
# equal numbers. Whole numbers that are equal owe nothing to that.
check_clear_of_ties <- function(a, b) {
  is_near <- abs(a - b) < 1e-12 * (1 + abs(b))
  if (any(is_near & (a != b | a != trunc(a)), na.rm = TRUE)) doubt_residence()
}
