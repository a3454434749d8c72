# Counts and summaries by group. A grouping is a list of the integer `codes` of the rows on the
# device, which are NA or from 1 to `count`, and of each factor's `levels`.

# A true factor, like `model`, whose codes stay on the device until something reads them.
factor_on_device <- function(codes, model) {
  `attributes<-`(cpp_unmarked(codes), attributes(model)[c("levels", "class")])
}

# `make` turns the distinct values into a factor, so base R decides the levels and their order.
factor_by <- function(x, make) {
  distinct <- unique(bare(x))
  model <- make(fetch_values(distinct))
  codes <- on_device(as.integer(model), x)
  factor_on_device(take_at(codes, cpp_match(x, distinct)), model)
}

# `given` has further arguments of factor().
array_factor <- function(x, given = list()) {
  make <- function(values) do.call(by_base_r, c(list(factor, values), given))
  if (is_sortable(x)) `attr<-`(factor_by(x, make), "names", names(x))
}

is_grouping <- function(keys, length) {
  is_key <- function(x) is.atomic(x) && !is.complex(x) && !is.raw(x) && length(x) == length
  length > 0 && length < 2^31 && length(keys) > 0 && all(vapply(keys, is_key, NA))
}

# The values in `exclude` get no level. With `use_na`, missing codes get one as in table().
grouping_of <- function(keys, like, exclude = NA, use_na = "no") {
  make <- function(x) factor(x, exclude = exclude)
  grouping <- list(codes = NULL, count = 1, levels = vector("list", length(keys)))
  for (k in seq_along(keys)) {
    key <- keys[[k]]
    if (!is.factor(key)) key <- if (is_gpu_array(key)) factor_by(key, make) else make(key)
    codes <- codes_of(key, like)
    levels <- levels(key)
    if (use_na == "always" || use_na == "ifany" && anyNA(codes)) {
      levels <- union(levels, NA)
      codes <- apply_op("ifelse", is.na(codes), match(NA, levels), codes)
    }
    if (grouping$count * length(levels) >= 2^31) stop_input("There are 2^31 groups or more.")
    grouping$codes <- if (k == 1) codes else grouping$codes + (codes - 1L) * as.integer(grouping$count)
    grouping$count <- grouping$count * length(levels)
    grouping$levels[k] <- list(levels)
  }
  grouping
}

group_sizes <- function(grouping, codes = grouping$codes) {
  cpp_count_by_group(codes, 1, grouping$count)
}

array_tabulate <- function(bin, nbins) {
  codes <- first_resident(list(bin))
  if (is.null(codes) || !is.numeric(codes) || length(codes) >= 2^31) {
    return(NULL)
  }
  nbins <- nbins %||% max(codes, 1L, na.rm = TRUE)
  if (is_one_number(nbins) && nbins >= 0 && nbins < 2^31) cpp_count_by_group(codes, 1, trunc(nbins))
}

array_table <- function(keys, use_na, labels) {
  like <- first_resident(keys)
  if (is.null(like) || !is_grouping(keys, length(like)) || length(labels) != length(keys)) {
    return(NULL)
  }
  use_na <- check_choice(use_na, "useNA", c("no", "ifany", "always"))
  grouping <- grouping_of(keys, like, if (use_na == "no") c(NA, NaN), use_na)
  counts <- fetch_values(group_sizes(grouping))
  structure(array(counts, lengths(grouping$levels), setNames(grouping$levels, labels)), class = "table")
}

#' @export
rowsum.gpu_array <- function(x, group, reorder = TRUE, na.rm = FALSE, ...) {
  is_usual <- is_gpu_array(x) && is.numeric(x) && length(dim(x)) <= 2 && is_flag(reorder) &&
    is_flag(na.rm) && is_grouping(list(group), NROW(x))
  if (!is_usual) {
    return(by_base_r(rowsum, x, group, reorder, na.rm = na.rm, ...))
  }
  values <- if (na.rm) zero_where_missing(x) else x
  found <- (if (reorder) sums_by_range(values, group)) %||% sums_by_value(values, group, reorder)
  labels <- list(as.character(found$groups), if (is_matrix(x)) colnames(x))
  with_attributes(found$sums, list(dim = c(length(found$groups), NCOL(x)), dimnames = labels))
}

# Whole numbers in a narrow range are their own codes. Gives NULL for any other `group`.
sums_by_range <- function(x, group) {
  if (!is.factor(group) && !(is_numbers(group) && element_type(group) == "integer")) {
    return(NULL)
  }
  codes <- if (is.factor(group)) codes_of(group, x) else on_device(group, x)
  range <- cpp_extremes(codes)
  count <- diff(range[1:2]) + 1
  if (anyNA(range) || count > max(length(codes), 1000)) {
    return(NULL)
  }
  sizes <- cpp_count_by_group(codes, range[[1]], count)
  sums <- cpp_fold_by_group(x, "sum", codes, range[[1]], count)
  groups <- range[[1]]:range[[2]]
  if (cpp_extremes(sizes)[[1]] == 0) {
    is_present <- fetch_values(sizes) > 0
    sums <- with_dims(sums, c(count, length(sums) / count))[is_present, ]
    groups <- groups[is_present]
  }
  list(sums = sums, groups = if (is.factor(group)) levels(group)[groups] else groups)
}

sums_by_value <- function(x, group, reorder) {
  if (anyNA(group)) warn_gpubase("input", "missing values for 'group'")
  if (is_gpu_array(group)) group <- bare(group)
  groups <- unique(group)
  if (reorder) groups <- sort(groups, na.last = TRUE)
  codes <- if (is_gpu_array(group)) cpp_match(group, groups) else on_device(match(group, groups), x)
  list(sums = cpp_fold_by_group(x, "sum", codes, 1, length(groups)), groups = to_host(groups))
}

# The name under which `f` is one of `names` in base R or among our own versions, or NULL.
known_function <- function(f, names) {
  is_named <- function(name) is_standard(f, name) || identical(f, made_versions[[name]])
  if (is.function(f)) Find(is_named, names)
}

# As match.fun(), but NULL if there is none.
function_named <- function(f, frame) {
  if (is_one_string(f)) get0(f, frame, "function") else f
}

# The value of `na.rm` in a list that holds no other argument, or NULL.
only_na_rm <- function(arguments) {
  if (length(arguments) == 0) FALSE else if (identical(names(arguments), "na.rm") && is_flag(arguments[[1]])) arguments[[1]]
}

# A list of each group's `values` and `sizes`, or NULL if `f` is not among the common summaries.
group_summary <- function(x, keys, f, arguments) {
  name <- known_function(f, c("sum", "mean", "length", "min", "max", "median", "var", "sd"))
  # The arguments of another function may not be meant to be evaluated.
  na.rm <- if (!is.null(name)) only_na_rm(arguments)
  like <- first_resident(c(list(x), keys))
  is_usual <- !is.null(na.rm) && !is.null(like) && is_numbers(x) &&
    is_grouping(keys, length(x)) && (name != "length" || length(arguments) == 0)
  if (!is_usual) {
    return(NULL)
  }
  x <- bare(on_device(x, like))
  grouping <- grouping_of(keys, like)
  grouping$codes <- gpu_eval(grouping$codes)
  grouping$sizes <- group_sizes(grouping)
  used <- grouping
  if (na.rm && anyNA(x)) {
    used$codes <- gpu_eval(apply_op("ifelse", is.na(x), NA, grouping$codes))
    used$sizes <- group_sizes(used)
  }
  # Base R has its own values and warnings for a group with nothing left.
  if (name %in% c("min", "max") && any(used$sizes == 0L & grouping$sizes > 0L)) {
    return(NULL)
  }
  c(grouping, list(values = summarise_groups(name, x, used)))
}

summarise_groups <- function(name, x, grouping) {
  total <- function(terms) cpp_fold_by_group(terms, "sum", grouping$codes, 1, grouping$count)
  means <- function() total(as_real(x)) / grouping$sizes
  variances <- function() {
    squares <- total((x - take_at(means(), grouping$codes))^2)
    apply_op("ifelse", grouping$sizes > 1L, squares / (grouping$sizes - 1L), NA)
  }
  switch(name,
    length = grouping$sizes,
    sum = {
      sums <- total(if (is_whole(x)) as_type(x, "integer") else x)
      # As in sum(), whole numbers that overflow become doubles.
      reals <- if (is_whole(x) && anyNA(sums)) total(as_real(x))
      if (any(is.na(sums) & !is.na(reals))) reals else sums
    },
    mean = means(),
    var = variances(),
    sd = sqrt(variances()),
    median = group_order_statistic(x, grouping, 0.5),
    {
      if (is_whole(x)) x <- as_type(x, "integer")
      fold <- c(min = "least", max = "greatest")[[name]]
      cpp_fold_by_group(x, fold, grouping$codes, 1, grouping$count) %||%
        group_order_statistic(x, grouping, as.double(name == "max"))
    }
  )
}

# The quantile at 0, 0.5 or 1. It has the type of x unless some median is a mean of two.
group_order_statistic <- function(x, grouping, probability) {
  sizes <- grouping$sizes
  sorted <- gpu_eval(take_at(x, order_by_keys(list(grouping$codes, x))))
  starts <- as_type(cpp_scan(sizes, "sum") - sizes, "index")
  last <- cpp_take(sorted, starts + sizes - 1)
  is_picked <- probability != 0.5 || !any(sizes %% 2L == 0L & sizes > 0L & !is.na(last))
  values <- if (is_picked) {
    cpp_take(sorted, starts + (as_type(sizes - 1L, "index") * (2 * probability)) %/% 2)
  } else {
    sorted_quantiles(sorted, starts, sizes, probability, 7)
  }
  apply_op("ifelse", is.na(last) | sizes == 0L, NA, values)
}

as_keys <- function(index) {
  if (is.list(index)) as.list(index) else list(index)
}

array_tapply <- function(x, index, f, arguments, default) {
  keys <- as_keys(index)
  found <- if (is_single(default)) group_summary(x, keys, f, arguments)
  if (is.null(found)) {
    return(NULL)
  }
  values <- replace(fetch_values(found$values), fetch_values(found$sizes) == 0, default)
  array(values, lengths(found$levels), setNames(found$levels, names(keys)))
}

array_ave <- function(x, keys, f) {
  found <- if (is_gpu_array(x)) group_summary(x, keys, f, list())
  if (!is.null(found)) {
    values <- apply_op("ifelse", is.na(found$codes), x, take_at(found$values, found$codes))
    with_attributes(values, all_attributes(x))
  }
}
