"""The verdict on a diff that passed the gates."""
