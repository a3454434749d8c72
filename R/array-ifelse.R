# ifelse() with a device array as its test or as a branch.

# As in base R, a branch that no element takes is not evaluated.
chooses_array <- function(test, yes, no) {
  if (isS4(test)) {
    return(is_gpu_array(test))
  }
  takes <- if (is.numeric(test) || is.logical(test)) as.logical(test)
  has_array(if (TRUE %in% takes) yes, if (FALSE %in% takes) no)
}

array_ifelse <- function(test, yes, no) {
  if (!is_numbers(test)) {
    return(by_base_r(base::ifelse, test, yes, no))
  }
  code <- substitute(list(yes, no), parent.frame())
  yes <- branch_value(yes, code[[2]], any(as.logical(test), na.rm = TRUE), test)
  no <- branch_value(no, code[[3]], !all(as.logical(test), na.rm = TRUE), test)
  result <- .Call(`_gpubase_cpp_ifelse_if_plain`, test, yes, no)
  if (!is.null(result)) {
    return(result)
  }
  if (!is_operand(yes) || !is_operand(no)) {
    return(by_base_r(base::ifelse, test, yes, no))
  }
  branches <- as_operands(list(yes, no))
  like <- first_array(c(list(test), branches))
  condition <- on_device(test, like, "logical")
  if (length(test) == 0) {
    return(with_attributes(condition, all_attributes(test)))
  }
  # In R, a branch that is never taken has no say in the type.
  types <- vapply(branches, element_type, "")
  if (types[[1]] != types[[2]] && !"float" %in% types) {
    branches[!c(1, 0) %in% cpp_extremes(condition)] <- list(NA)
  }
  branches <- lapply(branches, recycled_operand, length(test), like)
  with_attributes(apply_op("ifelse", condition, branches[[1]], branches[[2]]), all_attributes(test))
}

# The code of the branches that are being evaluated.
open_branches <- new.env()

# Code with one of these does more than give a value.
acting_names <- c("<-", "<<-", "=", "assign", "break", "cat", "next", "print", "return")

# A branch that no element takes must leave no trace, and may be given as NA. To learn `is_taken`
# is to wait for the device, so that promise is forced only if the branch acts or recurs.
branch_value <- function(branch, code, is_taken, test) {
  if (!is.language(code)) {
    return(branch)
  }
  outer <- open_branches$code
  asks_first <- !isS4(test) || is.call(code) &&
    (any(all.names(code) %in% acting_names) || any(vapply(outer, identical, NA, code)))
  if (asks_first) {
    return(if (is_taken) branch else NA)
  }
  seed <- globalenv()$.Random.seed
  open_branches$code <- c(outer, code)
  on.exit(open_branches$code <- outer)
  value <- quiet_unless_taken(branch, is_taken)
  if (!identical(seed, globalenv()$.Random.seed) && !is_taken) restore_seed(seed)
  value
}

quiet_unless_taken <- function(branch, is_taken, leave = return(NA)) {
  check <- function(condition) if (!is_taken) leave
  withCallingHandlers(branch, error = check, warning = check, message = check)
}
