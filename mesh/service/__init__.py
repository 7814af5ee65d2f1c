"""Getting meetings held: convening, seating, hosting, scheduling and reporting on them."""
