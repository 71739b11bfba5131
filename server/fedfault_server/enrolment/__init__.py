"""Who may join: the certificate authority, and the register of invitations."""
